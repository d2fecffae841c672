import { makeSecrets } from "../../shared/wire/secrets/make.ts";
import { note, print } from "../terminal.ts";

export async function secrets(folder: string, nodes: readonly string[]): Promise<void> {
  const made = await makeSecrets(folder, nodes);
  for (const path of made) print(path);
  if (made.length === 0) note(`${folder} has them already; nothing was changed`);
}
