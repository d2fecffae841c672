import { dataOption, sizedCommand, withParts } from "../harness/command.ts";
import { recipes } from "./recipes.ts";
import { revisions } from "./revisions.ts";
import { batches, healpix, nearest } from "./stars.ts";

export default withParts(sizedCommand().addOption(dataOption()), { nearest, batches, healpix, revisions, recipes });
