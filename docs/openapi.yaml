openapi: 3.1.0
info:
  title: arrayview
  version: "1"
  description: |
    An array database that keeps similarity-join views current as batches arrive.
    A reply that streams comes in frames, which mark its end, if `Accept` also names application/vnd.arrayview.frames. See api.md.
  license: { name: MIT, identifier: MIT }
servers:
  - url: http://127.0.0.1:7070
security: [{}, { token: [] }]

paths:
  /v1/sql:
    post:
      operationId: sql
      summary: Run statements in turn, and return the last one's result
      description: A query's rows stream in the form that `Accept` names. Closing the connection cancels the statement that runs, and the rest.
      parameters:
        - $ref: "#/components/parameters/client"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [sql]
              additionalProperties: false
              properties:
                sql: { type: string, examples: ["SELECT * FROM near WHERE n > $1"] }
                params:
                  description: "For $1, $2… A bare string takes its type from its place in the statement."
                  type: array
                  items:
                    oneOf:
                      - $ref: "#/components/schemas/Value"
                      - type: object
                        required: [type, value]
                        properties: { type: { type: string, examples: [timestamp] }, value: { type: string } }
                readOnly: { type: boolean, description: "If true, nothing runs if any statement would write." }
      responses:
        "200":
          description: The result. A statement that is no query answers in JSON, whatever `Accept` says.
          headers:
            arrayview-version: { description: Of a streamed result., schema: { type: integer } }
            arrayview-notices:
              { description: "Of a streamed result, as percent-encoded JSON.", schema: { type: string } }
          content:
            application/json: { schema: { $ref: "#/components/schemas/SqlResult" } }
            text/csv: {}
            text/csv;formulas=escaped: {}
            application/x-ndjson: {}
            application/vnd.apache.parquet: {}
            application/vnd.apache.arrow.stream: {}
            application/vnd.arrayview.frames: {}
            application/vnd.arrayview.tables-1: { schema: { description: For our command line alone. It may change. } }
        default: { $ref: "#/components/responses/Failure" }

  /v1/arrays/{name}/batches:
    post:
      operationId: load
      summary: Apply rows to an array, and to all its views, as one atomic and durable batch
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/client"
        - {
            name: id,
            in: query,
            description: A batch sent again under the same id changes nothing.,
            schema: { type: string },
          }
        - {
            name: on_error,
            in: query,
            description: What a bad row does.,
            schema: { enum: [abort, skip], default: abort },
          }
        - $ref: "#/components/parameters/mode"
        - $ref: "#/components/parameters/columns"
        - $ref: "#/components/parameters/delimiter"
        - $ref: "#/components/parameters/quote"
        - $ref: "#/components/parameters/encoding"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/dates"
        - $ref: "#/components/parameters/set"
        - $ref: "#/components/parameters/nulls"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/checksum"
        - name: source
          in: query
          description: Names a stream's source. The batch commits only if offset and checksum are where that has come to.
          schema: { type: string, maxLength: 64 }
        - {
            name: handle,
            in: query,
            description: Any name by which to cancel it.,
            schema: { type: string, maxLength: 64 },
          }
      requestBody:
        required: true
        content:
          text/csv: {}
          text/tab-separated-values: {}
          application/x-ndjson: {}
          application/vnd.apache.arrow.stream: {}
          application/vnd.arrayview.blocks-1: { schema: { description: For our own clients alone. It may change. } }
      responses:
        "200": { $ref: "#/components/responses/Batch" }
        default: { $ref: "#/components/responses/Failure" }

  /v1/arrays/{name}/definition:
    post:
      operationId: definition
      summary: The statement that would create an array, or a table, for some rows
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/mode"
        - { name: dims, in: query, description: The dimensions., schema: { type: array, items: { type: string } } }
        - { name: key, in: query, description: The key's columns., schema: { type: array, items: { type: string } } }
      requestBody:
        required: true
        content:
          text/csv: {}
          text/tab-separated-values: {}
          application/x-ndjson: {}
          application/vnd.apache.arrow.stream: {}
      responses:
        "200":
          description: It has not been run.
          content:
            application/json:
              schema:
                type: object
                properties:
                  sql: { type: string }
                  notices: { type: array, items: { type: string } }
        default: { $ref: "#/components/responses/Failure" }

  /v1/arrays/{name}/batches/{id}:
    get:
      operationId: earlierBatch
      summary: The result of the batch with this id
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/id"
      responses:
        "200": { $ref: "#/components/responses/Batch" }
        default: { $ref: "#/components/responses/Failure" }

  /v1/arrays/{name}/sources/{source}:
    get:
      operationId: place
      summary: How far a stream's source has been loaded
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/source"
      responses:
        "200":
          description: Its next batch begins at the last checkpoint, or if there is none at rowsById.
          content:
            application/json:
              schema:
                type: object
                properties:
                  rowsById: { type: integer, description: Its first rows that are known only by batch ids. }
                  checkpoints:
                    type: array
                    items:
                      type: object
                      properties: { offset: { type: integer }, checksum: { type: integer }, version: { type: integer } }
                  result: { $ref: "#/components/schemas/BatchResult" }
        default: { $ref: "#/components/responses/Failure" }

  /v1/arrays/{name}/sources/{source}/checksum:
    post:
      operationId: reread
      summary: Carry a source's checksum on over some of its rows, to compare with a checkpoint. Nothing is stored
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/source"
        - $ref: "#/components/parameters/mode"
        - $ref: "#/components/parameters/columns"
        - $ref: "#/components/parameters/delimiter"
        - $ref: "#/components/parameters/quote"
        - $ref: "#/components/parameters/encoding"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/dates"
        - $ref: "#/components/parameters/set"
        - $ref: "#/components/parameters/nulls"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/checksum"
      requestBody:
        required: true
        content:
          text/csv: {}
          text/tab-separated-values: {}
          application/x-ndjson: {}
          application/vnd.apache.arrow.stream: {}
      responses:
        "200":
          description: What a batch's result would say of these rows.
          content:
            application/json:
              schema:
                type: object
                properties:
                  checksum: { type: integer }
                  rows: { type: integer }
                  rejected: { type: integer }
                  rejects: { $ref: "#/components/schemas/BatchResult/properties/rejects" }
                  notices: { $ref: "#/components/schemas/Texts" }
        default: { $ref: "#/components/responses/Failure" }

  /v1/batches/{handle}/cancel:
    post:
      operationId: cancel
      summary: Cancel a batch that has yet to commit. Its own request then fails with conflict
      parameters:
        - { name: handle, in: path, required: true, schema: { type: string } }
      responses:
        "200": { description: It was asked to stop., content: { application/json: { schema: { type: object } } } }
        default: { $ref: "#/components/responses/Failure" }

  /v1/assignments:
    get:
      operationId: outlineAssignments
      summary: What some column=expression read, so that a client knows which of a file's columns to send
      parameters:
        - $ref: "#/components/parameters/set"
      responses:
        "200":
          description: One for each.
          content:
            application/json:
              schema:
                type: object
                properties:
                  assignments:
                    type: array
                    items:
                      type: object
                      properties:
                        name: { type: string }
                        reads: { $ref: "#/components/schemas/Texts" }
                        parses: { $ref: "#/components/schemas/Texts" }
                        isRename: { type: boolean }
                        cast: { type: string }
        default: { $ref: "#/components/responses/Failure" }
    post:
      operationId: previewAssignments
      summary: The columns that they compute for some rows, with nothing stored
      parameters:
        - $ref: "#/components/parameters/set"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/dates"
      requestBody: { required: true, content: { application/vnd.apache.arrow.stream: {} } }
      responses:
        "200": { description: At most 256 MiB., content: { application/vnd.apache.arrow.stream: {} } }
        default: { $ref: "#/components/responses/Failure" }

  /v1/views/{name}/neighbours:
    get:
      operationId: neighbours
      summary: The parts of a query for the rows that a view's similarity join matched with one of the view's rows
      parameters:
        - $ref: "#/components/parameters/name"
      responses:
        "200":
          description: Null unless the view's `FROM` begins with such a join.
          content:
            application/json:
              schema:
                type: object
                required: [neighbours]
                properties:
                  neighbours:
                    type: [object, "null"]
                    properties:
                      select: { type: string, description: "`SELECT … FROM …`" }
                      hasDistance: { type: boolean, description: Whether the first column is the distance. }
                      where: { type: [string, "null"] }
                      keys:
                        type: array
                        description: Each `term` must also have the value that the row has in `column`.
                        items: { type: object, properties: { column: { type: string }, term: { type: string } } }
        default: { $ref: "#/components/responses/Failure" }

  /v1/views/{name}/changes:
    get:
      operationId: watch
      summary: A view's net changes, version by version
      parameters:
        - $ref: "#/components/parameters/name"
        - name: since
          in: query
          description: The last version that is not wanted. 0 begins with a snapshot. By default the latest.
          schema: { type: integer, minimum: 0 }
        - { name: follow, in: query, description: Whether to wait for more., schema: { type: boolean, default: false } }
      responses:
        "200":
          description: One object on each line. An error is the last.
          headers:
            arrayview-version: { description: The version that the changes follow., schema: { type: integer } }
          content:
            application/x-ndjson: { schema: { $ref: "#/components/schemas/Change" } }
            application/vnd.apache.arrow.stream: { schema: { description: A stream for each version. } }
        default: { $ref: "#/components/responses/Failure" }

  /v1/verify:
    post:
      operationId: verify
      summary: Recompute one view, or all, and compare
      requestBody:
        content:
          application/json:
            schema: { type: object, additionalProperties: false, properties: { view: { type: string } } }
      responses:
        "200":
          description: What was found for each view.
          content:
            application/json:
              schema:
                type: object
                properties:
                  views: { type: array, items: { $ref: "#/components/schemas/Verification" } }
        default: { $ref: "#/components/responses/Failure" }

  /v1/status:
    get:
      operationId: status
      summary: Nodes, arrays, views and recent batches
      responses:
        "200": { $ref: "#/components/responses/Status" }
        default: { $ref: "#/components/responses/Failure" }

  /v1/advice/nodes:
    get:
      operationId: adviseNodes
      summary: How many nodes to rent for the recorded workload
      responses:
        "200":
          description: The advice, with the sizes that it chose from.
          content: { application/json: { schema: { $ref: "#/components/schemas/NodesAdvice" } } }
        default: { $ref: "#/components/responses/Failure" }

  /v1/doctor:
    get:
      operationId: findings
      summary: What is wrong, or could be faster. The worst comes first
      responses:
        "200": { $ref: "#/components/responses/DoctorsList" }
        default: { $ref: "#/components/responses/Failure" }

  /v1/doctor/{list}:
    get:
      operationId: doctorsList
      summary: The rows of one of the doctor's tables
      parameters:
        - name: list
          in: path
          required: true
          schema: { enum: [findings, requests, events, charges, forecasts, rules, actions] }
      responses:
        "200": { $ref: "#/components/responses/DoctorsList" }
        default: { $ref: "#/components/responses/Failure" }

  /v1/doctor/why:
    get:
      operationId: why
      summary: The six questions, for one batch or query
      parameters:
        - name: request
          in: query
          description: A request's number, a batch's id, or v and a version. By default the one that most needs explaining.
          schema: { type: string }
      responses:
        "200":
          description: The answers.
          content: { application/json: { schema: { $ref: "#/components/schemas/Inquiry" } } }
        default: { $ref: "#/components/responses/Failure" }

  /v1/nodes/{id}/drain:
    post:
      operationId: drain
      summary: Move all that a node holds to the others, and retire it
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200": { $ref: "#/components/responses/Status" }
        default: { $ref: "#/components/responses/Failure" }

  /v1/backup:
    get:
      operationId: backup
      summary: One consistent version of the whole cluster
      responses:
        "200": { description: The backup., content: { application/vnd.arrayview.backup: {} } }
        default: { $ref: "#/components/responses/Failure" }

  /v1/restore:
    post:
      operationId: restore
      summary: Load a backup into an empty cluster
      requestBody: { required: true, content: { application/vnd.arrayview.backup: {} } }
      responses:
        "200":
          description: What was restored.
          content:
            application/json:
              schema:
                type: object
                properties:
                  version: { type: integer }
                  arrays: { type: integer }
                  views: { type: integer }
                  rows: { type: integer }
        default: { $ref: "#/components/responses/Failure" }

  /metrics:
    get:
      operationId: metrics
      summary: Metrics for Prometheus
      responses:
        "200": { description: In Prometheus's text format., content: { text/plain: {} } }
        default: { $ref: "#/components/responses/Failure" }

components:
  securitySchemes:
    token:
      { type: http, scheme: bearer, description: Only a cluster with secrets needs one. It is read-only or read-write. }

  parameters:
    name: { name: name, in: path, required: true, schema: { type: string } }
    id: { name: id, in: path, required: true, schema: { type: string } }
    client:
      name: arrayview-client
      in: header
      description: Whom the request is charged to, percent-encoded. By default the sender's address.
      schema: { type: string }
    decimal: { name: decimal, in: query, schema: { enum: [".", ","] } }
    dates: { name: dates, in: query, description: How to read 01/02/2024., schema: { enum: [day-first, month-first] } }
    mode: { name: mode, in: query, schema: { enum: [insert, upsert, ignore, delete, changes], default: insert } }
    columns:
      {
        name: columns,
        in: query,
        description: "For text with no header, as a,b,c. _ skips one.",
        schema: { type: string },
      }
    delimiter: { name: delimiter, in: query, schema: { type: string, minLength: 1, maxLength: 1 } }
    quote:
      { name: quote, in: query, description: "The character that encloses a field, or none.", schema: { type: string } }
    encoding: { name: encoding, in: query, schema: { type: string, default: utf-8 } }
    nulls:
      { name: "null", in: query, description: Texts that mean NULL., schema: { $ref: "#/components/schemas/Texts" } }
    offset:
      {
        name: offset,
        in: query,
        description: How many of the source's rows come before these.,
        schema: { type: integer, default: 0 },
      }
    checksum:
      {
        name: checksum,
        in: query,
        description: "Of the rows before these, as the last reply gave it.",
        schema: { type: integer, default: 0 },
      }
    source: { name: source, in: path, required: true, schema: { type: string } }
    set:
      name: set
      in: query
      description: Each is column=expression, over the source's columns.
      schema: { $ref: "#/components/schemas/Texts" }

  responses:
    Batch:
      description: The batch is durable.
      content: { application/json: { schema: { $ref: "#/components/schemas/BatchResult" } } }
    Status:
      description: The cluster as it is.
      content: { application/json: { schema: { $ref: "#/components/schemas/Status" } } }
    DoctorsList:
      description: Just the list that was asked for.
      content: { application/json: { schema: { $ref: "#/components/schemas/DoctorsList" } } }
    Failure:
      description: 4xx for the caller's fault, and 5xx for ours. After 503, try again.
      content: { application/json: { schema: { $ref: "#/components/schemas/Failure" } } }

  schemas:
    Value:
      description: An integer of 2^53 or beyond, NaN and ±Infinity are strings, and a timestamp is ISO 8601 with Z.
      type: [number, string, boolean, "null"]
    Row: { type: array, items: { $ref: "#/components/schemas/Value" } }
    Columns:
      type: array
      items:
        type: object
        properties:
          name: { type: string }
          type: { enum: [bool, int32, int64, float, double, string, timestamp] }
    Texts: { type: array, items: { type: string } }

    Failure:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [code, message]
          properties:
            code:
              { enum: [bad_sql, bad_input, unauthorized, not_found, conflict, limit, unavailable, corrupt, internal] }
            message: { type: string }

    SqlResult:
      type: object
      required: [version, columns, rows, stats, notices]
      properties:
        version: { type: integer }
        columns: { $ref: "#/components/schemas/Columns" }
        rows: { type: array, items: { $ref: "#/components/schemas/Row" } }
        stats:
          type: object
          properties:
            ms: { type: number }
            rowsScanned: { type: integer, description: "The stored rows examined, after skipping." }
            views: { $ref: "#/components/schemas/Texts" }
            indexes: { $ref: "#/components/schemas/Texts" }
        notices: { $ref: "#/components/schemas/Texts" }
        message: { type: string, description: What a statement that is no query did. }
        batch: { $ref: "#/components/schemas/BatchResult" }

    BatchResult:
      type: object
      required: [version, rows, rejected, rejects, notices, duplicate, report]
      properties:
        version: { type: integer }
        rows: { type: integer, description: Those that were accepted. }
        rejected: { type: integer }
        rejects:
          type: array
          maxItems: 1000
          items:
            type: object
            properties:
              file: { type: string }
              line: { type: integer }
              column: { type: [string, "null"] }
              value: { type: [string, "null"] }
              reason: { type: string }
        notices: { $ref: "#/components/schemas/Texts" }
        duplicate: { type: boolean }
        checksum: { type: integer, description: "With a source, that of its rows so far." }
        report: { $ref: "#/components/schemas/Report" }

    Report:
      type: object
      properties:
        totalMs: { type: number, description: From the batch's arrival until it was ready to commit. }
        planMs: { type: number }
        stepsMs: { type: object, additionalProperties: { type: number }, description: These add up to totalMs. }
        predictedLoadMs: { type: number }
        measuredLoadMs: { type: number, description: Of the busiest node. }
        chunksMoved: { type: integer }
        viewRowsUpdated: { type: integer }
        nodes:
          type: array
          items:
            type: object
            properties:
              id: { type: string }
              cpuMs: { type: number }
              predictedCpuMs: { type: number }
              bytesSent: { type: integer }
              bytesReceived: { type: integer }

    Change:
      anyOf:
        - type: object
          required: [version, diff, row]
          properties:
            version: { type: integer }
            diff: { enum: [1, -1] }
            row: { type: object, additionalProperties: { $ref: "#/components/schemas/Value" } }
        - type: object
          required: [version, commit]
          properties:
            version: { type: integer }
            commit: { const: true }
            array: { type: string, description: The batch's array. A snapshot's mark has none. }
            inserted: { type: integer }
            deleted: { type: integer }
        - $ref: "#/components/schemas/Failure"

    Verification:
      type: object
      properties:
        view: { type: string }
        version: { type: integer }
        rows: { type: integer }
        differences: { type: integer, description: 0 means that the view is right. }
        columns: { $ref: "#/components/schemas/Columns" }
        samples:
          type: array
          items:
            type: object
            properties:
              only: { enum: [view, recomputed] }
              row: { $ref: "#/components/schemas/Row" }

    Diagnosis:
      type: [object, "null"]
      properties:
        cause: { type: string }
        category: { enum: [configuration, deployment, resource, data, application, unknown] }
        confidence: { type: number }
        explanation: { type: string }
        fix: { type: string }
    Finding:
      type: object
      allOf: [{ $ref: "#/components/schemas/Diagnosis" }]
      properties:
        severity: { enum: [error, warning, advice] }
        subject: { type: string }
        evidence: { type: string }
        request: { type: [integer, "null"] }
        client: { type: [string, "null"] }
        gain: { type: [number, "null"] }
        risk: { type: [string, "null"] }
        statement: { type: [string, "null"] }
    Request:
      type: object
      properties:
        request: { type: integer }
        kind: { enum: [batch, query, build, statement] }
        client: { type: string }
        subject: { type: [string, "null"] }
        batchId: { type: [string, "null"] }
        version: { type: [integer, "null"] }
        started: { type: string }
        ms: { type: number }
        state: { enum: [running, done, failed, cancelled, interrupted] }
        rows: { type: integer }
        cpuMs: { type: number }
        text: { type: string }
        error: { type: [string, "null"] }
    DoctorsList:
      type: object
      properties:
        findings: { type: array, items: { $ref: "#/components/schemas/Finding" } }
        requests: { type: array, items: { $ref: "#/components/schemas/Request" } }
        events:
          type: array
          items:
            type: object
            properties:
              time: { type: string }
              process: { type: string }
              level: { enum: [info, warn, error] }
              request: { type: [integer, "null"] }
              message: { type: string }
        charges:
          type: array
          items:
            type: object
            properties:
              kind: { enum: [client, view, array] }
              name: { type: string }
              since: { type: string }
              requests: { type: integer }
              cpuMs: { type: number }
              networkBytes: { type: integer }
              storedBytes: { type: integer }
        forecasts:
          type: array
          items:
            type: object
            properties:
              subject: { type: string }
              measure: { enum: [disk_bytes, batch_ms] }
              now: { type: number }
              at: { type: string }
              expected: { type: number }
              low: { type: number }
              high: { type: number }
              limitAt: { type: [string, "null"] }
              summary: { type: string }
        rules:
          type: array
          items:
            type: object
            properties:
              name: { type: string }
              source: { enum: [findings, requests] }
              condition: { type: string }
              action: { type: string }
        actions:
          type: array
          items:
            type: object
            properties:
              time: { type: string }
              rule: { type: [string, "null"] }
              action: { type: string }
              subject: { type: string }
              request: { type: [integer, "null"] }
              outcome: { type: string }
    Inquiry:
      type: object
      required: [request, diagnosis, answers]
      properties:
        request: { $ref: "#/components/schemas/Request" }
        diagnosis: { $ref: "#/components/schemas/Diagnosis" }
        answers:
          type: object
          propertyNames: { enum: [failed, stuck, finish, deadline, change, blame] }
          additionalProperties:
            type: object
            properties: { question: { type: string }, verdict: { type: string }, detail: { type: string } }

    ByJobKind:
      type: object
      properties: { batch: { type: number }, query: { type: number }, build: { type: number } }
    NodesAdvice:
      type: object
      required: [jobs, spanMs, current, advised, reason, sizes]
      properties:
        jobs: { $ref: "#/components/schemas/ByJobKind" }
        spanMs: { type: number }
        current: { type: integer }
        advised: { type: [integer, "null"], description: Null if nothing was recorded. }
        reason: { type: string }
        sizes:
          type: array
          items:
            type: object
            properties:
              nodes: { type: integer }
              busyMs: { type: number }
              meanMs: { $ref: "#/components/schemas/ByJobKind" }
              money: { type: number }
              keepsUp: { type: boolean }

    Status:
      type: object
      required: [version, nodes, arrays, views, batches]
      properties:
        version: { type: integer }
        replicas: { type: integer }
        runsToCopy: { type: integer, description: Runs that fewer than `replicas` nodes hold. }
        viewChunksToRecompute: { type: integer }
        postgres: { type: [string, "null"], description: "The URL for PostgreSQL's clients, if they are served." }
        nodes:
          type: array
          items:
            type: object
            properties:
              id: { type: string }
              pid: { type: [integer, "null"] }
              state: { enum: [up, down] }
              address: { type: [string, "null"] }
              chunks: { type: integer }
              rows: { type: integer }
              bytes: { type: integer }
              mirroredBytes: { type: integer }
              damagedRuns: { type: integer }
        arrays:
          type: array
          items:
            type: object
            properties:
              name: { type: string }
              rows: { type: integer }
              chunks: { type: integer }
              bytes: { type: integer }
        views:
          type: array
          items:
            type: object
            properties:
              name: { type: string }
              arrays: { $ref: "#/components/schemas/Texts" }
              chunks: { type: integer }
        builds:
          type: array
          description: The views that are being built.
          items:
            type: object
            properties:
              view: { type: string }
              share: { type: number, minimum: 0, maximum: 1 }
        indexes:
          type: array
          description: The rows of `sys.indexes`.
          items:
            type: object
            properties:
              name: { type: string }
              relation: { type: string }
              column: { type: string }
              origin: { enum: [user, auto] }
              state: { enum: [building, ready, dropped] }
              coverage: { type: number, minimum: 0, maximum: 1 }
              bytes: { type: integer }
              uses: { type: integer }
              timeGainMs: { type: number }
              moneyGain: { type: number }
              gain: { type: number }
              reason: { type: string }
        layouts:
          type: array
          description: The rows of `sys.layouts`.
          items:
            type: object
            properties:
              array: { type: string }
              layout: { type: string }
              state: { enum: [current, building, candidate, waiting] }
              pinned: { type: boolean }
              counter: { type: [number, "null"] }
              alpha: { type: number }
              phase: { type: integer }
              switches: { type: integer }
              skipped: { type: [number, "null"] }
              coverage: { type: number, minimum: 0, maximum: 1 }
              bytes: { type: integer }
        batches:
          type: array
          description: The latest since the coordinator started, oldest first.
          items:
            allOf: [{ $ref: "#/components/schemas/Report" }]
            properties:
              version: { type: integer }
              array: { type: string }
              id: { type: [string, "null"] }
              rows: { type: integer }
              commitMs: { type: number }
