import type { StreamFormat } from "../format.ts";
import { looksLikeEcsv, readEcsv } from "./ecsv.ts";
import { looksLikeFits, readFits } from "./fits.ts";
import { looksLikeIpac, readIpac } from "./ipac.ts";
import { looksLikeVoTable, readVoTable } from "./votable.ts";

export const ASTRO_FORMATS: readonly StreamFormat[] = [
  { name: "FITS", extensions: /\.(fits?|fts|fz)$/i, looksLike: looksLikeFits, typing: "declared", read: readFits },
  {
    name: "VOTable",
    extensions: /\.(vot|votable|xml)$/i,
    looksLike: looksLikeVoTable,
    typing: "declared",
    read: readVoTable,
  },
  // Some archives name it .csv, which plain text keeps unless the first line says otherwise.
  { name: "ECSV", extensions: /\.e?csv$/i, looksLike: looksLikeEcsv, typing: "declared", read: readEcsv },
  { name: "IPAC", extensions: /\.(tbl|ipac)$/i, looksLike: looksLikeIpac, typing: "declared", read: readIpac },
];
