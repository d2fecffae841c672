import type { Command } from "commander";

/** For each command's `--help`: what an example does, and its arguments. */
export const EXAMPLES: Record<string, readonly (readonly [string, string])[]> = {
  arrayview: [
    ["See it work on real data", "demo"],
    ["Make an array in ./arrayview-data", `sql "CREATE ARRAY stars <mag:double> [ra:double=0,360; dec:double=-90,90]"`],
    ["Load a file into it", "load stars night.csv"],
    ["Explore at a prompt", "sql"],
    ["Export a result", `sql "SELECT * FROM stars" -o stars.parquet`],
    ["More about one command", "help sql"],
  ],
  sql: [
    ["A prompt, with history and completion", "sql"],
    ["A script, on a running cluster", "sql -f schema.sql --url http://127.0.0.1:7070"],
    ["Parquet, for DuckDB, pandas or TOPCAT", `sql "SELECT * FROM history" -o history.parquet`],
    ["Points for a map", `sql "SELECT name, x, y FROM places" -o places.geojson --geometry x,y`],
    ["CSV that is safe to open in a spreadsheet", `sql "SELECT * FROM places" -o places.csv --escape-formulas`],
    ["One JSON object to a line, for a pipe", `sql "SELECT * FROM sys.nodes" --format ndjson`],
  ],
  load: [
    [
      "Make an array from the files, with ra and dec as its dimensions",
      "load stars night1.csv night2.csv --create --key id",
    ],
    [
      "Rename columns, and keep each file's name",
      `load alerts *.parquet --create --set 'ra="i:ra"' --set 'dec="i:dec"' --set 'source=_file'`,
    ],
    [
      "Degrees become the cells of a grid",
      "load grid sky.csv --set 'x=FLOOR(ra * 3600)' --set 'y=FLOOR((dec + 90) * 3600)'",
    ],
    [
      "No header, -999 for no value, and bad rows set aside",
      "load stars old.txt --columns id,ra,dec,_,mag --null -999 --on-error skip --rejects bad.csv",
    ],
  ],
  stream: [
    ["One batch for each night", "stream alerts alerts.csv --set 'night=FLOOR(mjd)' --batch-by night"],
    [
      "Replay a change log, whose column op says insert, update or delete",
      "stream quakes changes.csv --mode changes --batch-rows 1000",
    ],
    ["Load each file that lands in a folder, until Ctrl-C", "stream alerts ./incoming --follow --create --key candid"],
  ],
  up: [
    ["Two nodes on ./arrayview-data, until Ctrl-C", "up"],
    ["A cluster that survives the loss of a node", "up --dir ./data --nodes 3 --replicas 2 --memory 1GB"],
  ],
  coordinator: [
    ["Wait for two nodes on this machine", "coordinator --dir ./coordinator --nodes 2"],
    [
      "Serve other hosts",
      "coordinator --dir ./coordinator --host 192.0.2.1 --listen tcp://192.0.2.1:7071 --secrets ./secrets",
    ],
  ],
  node: [
    ["Join a coordinator on this machine", "node --id n1 --dir ./n1"],
    [
      "Join one on another host",
      "node --id n1 --dir ./n1 --coordinator tcp://192.0.2.1:7071 --listen tcp://192.0.2.2:7072 --secrets ./secrets",
    ],
  ],
  drain: [["Retire the third node of the cluster on ./data", "node drain n3 --dir ./data"]],
  secrets: [
    ["Tokens, and keys for a coordinator and three nodes", "secrets ./secrets n1 n2 n3"],
    ["A key for one more node", "secrets ./secrets n4"],
  ],
  watch: [
    ["Changes from now on", "watch history"],
    ["All of the view, and then its changes", "watch history --since 0"],
    ["What has changed since version 41, and no more", "watch history --since 41 --no-follow"],
  ],
  verify: [
    ["Every view", "verify"],
    ["One view of the cluster on ./data", "verify history --dir ./data"],
  ],
  status: [
    ["The cluster on ./arrayview-data", "status"],
    ["Another, for a script", "status --json --url https://db.example:7070 --token-file ./secrets/read.token"],
  ],
  doctor: [
    ["What is wrong with the cluster on ./data, whether it runs or not", "doctor --dir ./data"],
    ["Six questions about one batch", "doctor why night-42"],
    ["What each client and view has cost", "doctor charges"],
  ],
  advise: [["How many nodes to rent", "advise nodes"]],
  nodes: [["For the cluster that runs on ./data", "advise nodes --dir ./data"]],
  backup: [["Save the cluster on ./data", "backup ./saved --dir ./data"]],
  restore: [["Make a new cluster of a backup", "restore ./saved --dir ./new-data"]],
  demo: [
    ["Load, build a view, stream ten batches, verify", "demo"],
    ["Watch batches land at http://127.0.0.1:7070", "demo --serve"],
    ["The same, on any free port", "demo --serve --port 0"],
  ],
  generate: [
    ["A sky survey, with its SQL and ten batches", "generate sky --out sky"],
    ["A larger array, whose batches move across it", "generate geo --out geo --rows 1000000 --sequence drifting"],
  ],
};

/** Ends the help of `command`, and of those under it, with their examples. */
export function addExamples(command: Command): void {
  const examples = EXAMPLES[command.name()]?.map(([purpose, call]) => `  # ${purpose}\n  arrayview ${call}`);
  if (examples) command.addHelpText("after", `\nExamples:\n${examples.join("\n\n")}`);
  for (const each of command.commands) addExamples(each);
}
