const SECRET_OPTIONS = ["--token", "--catalog"];

/** Every user can read a process's arguments, as `ps` does. Setting the process's title overwrites them. */
export function hideSecretArguments(): void {
  const shown = process.argv.map((argument, i, all) => {
    if (SECRET_OPTIONS.includes(all[i - 1])) return "*";
    const [option] = argument.split("=");
    return option !== argument && SECRET_OPTIONS.includes(option) ? `${option}=*` : argument;
  });
  if (shown.some((argument, i) => argument !== process.argv[i]))
    process.title = ["arrayview", ...shown.slice(2)].join(" ");
}
