/**
 * The bugs that `planted.ts` plants. Each names a built file, an expression that matches it in just one place, and the
 * text that replaces the match. `test/simulator/bugs.test.ts` fails when an edit to the product leaves one behind.
 */
export type Bug = readonly [file: string, right: RegExp, wrong: string];

const RECORD_FILE = "shared/base/files/record-file.js";
const JOB = "node-server/jobs/job.js";
const IS_COMMITTED = /isSealed && hasCommitted\(\w+, \w+\)/;

export const BUGS: Readonly<Record<string, Bug>> = {
  "a write is not synced": [RECORD_FILE, /(?<=\.write\([^;]*;\s*)await [\w.]+\.sync\(\)/, ""],
  "a record's checksum is not compared": [RECORD_FILE, /crc32\(\w+\) === checksum/, "true"],
  "a batch's id is forgotten": [
    "coordinator/catalog/catalog.js",
    /(?<=return )this\.rememberBatch\(\w+\)/,
    "undefined",
  ],
  "a run is collected while a reader needs it": ["coordinator/storage/garbage.js", /this\.readers\.add\(\w+\)/, ""],
  "a transaction does not keep its version's runs": [
    "coordinator/server/postgres/session/transaction.js",
    /(?<=database\.read\(\(opened\) => )opened/,
    "([...database.committer.collector.readers].at(-1).commitCount = Infinity, opened)",
  ],
  "a repeated message is delivered again": [
    "shared/wire/transport/links.js",
    /if \(([^()]*)packet\.number >= inbox\.next\)/,
    "if ($1packet.number < inbox.next) deliver(packet.message, packet.from, bytes); else $&",
  ],
  "a mirror is not sent a chunk's new runs": ["coordinator/storage/mirrors.js", /\?\s+fresh\s+:/, "? [] :"],
  "a reset keeps what an unfinished job did": [JOB, IS_COMMITTED, "true"],
  "a reset undoes the job that committed last": [JOB, IS_COMMITTED, "false"],
  "a split forgets that its view chunk is lost": [
    "coordinator/storage/rewriting/rewrite.js",
    /[\w.]+\.put\(lostViewChunk\([\w.]+\)\)/,
    "",
  ],
  "a view's index outlives a change to its chunk": [
    "coordinator/tuning/indexes/snapshot-site.js",
    /named\.delete\([\w.]+\)/,
    "",
  ],
  "an index leads to deleted rows": ["node-server/tuning/indexes/seek.js", /\bdead\[\w+\] === 0/, "true"],
  "joined chunks forget whose rows were deleted": ["node-server/views/batch/rewrite.js", /place \+ offset/, "place"],
  "a swap leaves later tombstones at their old places": [
    "node-server/views/states/draft.js",
    /start \+ rows\[place - start\]/,
    "place",
  ],
  "a drafted split keeps the other part's tombstones": ["node-server/views/states/draft.js", /\.fill\(NOT_HERE\)/, ""],
  "a draft is freed with the reader that made it": ["node-server/server/handlers.js", /to\.inherit\(from\)/, ""],
  "batches do not add to a build's draft": ["coordinator/views/maintenance/propagate.js", /!draft\?\.isUsable/, "true"],
  "a build's draft keeps a failed batch's pairs": [
    "coordinator/storage/transaction/build-draft.js",
    /this\.addingJob\?\.isAlive !== false/,
    "true",
  ],
  "a build's draft outlives the runs that it names": ["coordinator/views/drafted-step.js", /!isAsItWas \|\|/, ""],
  "a swap's repair leaves out the draft's chunks": [
    "coordinator/storage/transaction/builds.js",
    /draft\?\.swappingJob\?\.isAlive/,
    "false",
  ],
  "a DELETE takes a row's number in its run for its place": ["node-server/query/run-rows.js", /live\.start \+ /, ""],
  "a bulk load stores a row whose key is taken": [
    "node-server/bulk/stored-chunk.js",
    /\+= 1 - flags\[rows\[i\]\]/,
    "+= 0",
  ],
  "a bulk load's removals are merged too soon": [
    "coordinator/views/maintenance/held.js",
    /removes \? chunks\.array : undefined/,
    "undefined",
  ],
  "a stamp takes a running writer for committed": ["shared/wire/protocol/stamp.js", /!open\.includes\(\w+\)/, "true"],
  "a claim leaves out what views tie to it": [
    "coordinator/storage/turns/claim.js",
    /tied\.get\(name\) \?\? name/,
    "name",
  ],
  "two writers are promised one version": ["coordinator/storage/turns/commit-order.js", /, \.\.\.promised/, ""],
  "a group takes batches that share a row": ["coordinator/ingest/batch/commit-group.js", /\|\| sharesRow/, ""],
  "a group's history goes to its first batch": [
    "coordinator/ingest/batch/commit-group.js",
    /kept\[i\] === batch/,
    "batch === 0",
  ],
  "a commit is not copied to the nodes": [
    "coordinator/cluster/catalog-copies.js",
    /if \(await extend\(member, record\)\)/,
    "if (!members.isBroken && !members.isGrowing || await extend(member, record))",
  ],
  "a recovery drops the last commit": ["coordinator/cluster/recover-catalog.js", /\? withLast : sure/, "? sure : sure"],
  "a follower joins a log that has passed it": ["coordinator/query/watch/change-log.js", /reached > version/, "false"],
  "a tap's gains are not netted": ["shared/data/columns/net-changes.js", /\]-- <= 0/, "]-- <= Infinity"],
  "a paced step takes the first rows again": ["shared/compute/plan/pace.js", /=> from \+ row/, "=> row"],
  "an insert is not looked up": ["coordinator/execution/round/requests.js", /own\.delta === delta/, "false"],
  "a merge does not wait for other nodes' joins": [
    "node-server/server/handlers.js",
    /lastDeliveries\(request\.merge\.senders/,
    "lastDeliveries(0",
  ],
  "a sort that spills runs ahead of a sequence": ["coordinator/execution/scan/merge-sort.js", /\.at\(0\)/, ".at(-1)"],
  "a grouping that spills parts equal keys": [
    "coordinator/execution/scan/stash.js",
    /\(hash\) => \(hash <</,
    "(hash) => ((hash + stashes[0].job.nextId() * 2 ** 27) <<",
  ],
  "a cluster never splits": ["coordinator/views/maintenance/clusters/reclustering.js", /await search\.run\(\)/, ""],
  "a cluster keeps a least value that has left": [
    "coordinator/views/maintenance/clusters/outcome.js",
    /this\.componentsThatLostLeast\(lost\)/,
    "new Set()",
  ],
  "a row that is short of neighbours looks no further": [
    "coordinator/views/maintenance/anchored.js",
    /if \(!further\)/,
    "if (true)",
  ],
  "sizes are gauged without a batch's rows": [
    "coordinator/execution/round/reach.js",
    /slots\.get\(id\)\?\.chunkDelta\?\.run/,
    "undefined",
  ],
  "a fenced coordinator still reads": ["coordinator/storage/database.js", /[\w.]*log\.confirm\?\.\(\)/, "undefined"],
};
