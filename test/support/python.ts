import { spawnSync } from "node:child_process";

export const PYTHON = process.env.PANDAS_PYTHON ?? "python3";
export const hasPandas = spawnSync(PYTHON, ["-c", "import pandas, pyarrow, urllib3"]).status === 0;
export const hasGeoPandas = hasPandas && spawnSync(PYTHON, ["-c", "import geopandas"]).status === 0;
export const hasAstropy = spawnSync(PYTHON, ["-c", "import astropy"]).status === 0;
if (!hasGeoPandas || !hasAstropy)
  process.stderr.write(
    "Skipping what needs Python: set PANDAS_PYTHON to a Python with geopandas, pyarrow, urllib3 and astropy.\n",
  );
