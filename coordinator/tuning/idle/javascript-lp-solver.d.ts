/** The package's own types describe its CommonJS build, and give the solution no type. */
declare module "javascript-lp-solver" {
  interface Model {
    readonly optimize: string;
    readonly opType: "max" | "min";
    readonly constraints: Record<string, { readonly max: number }>;
    readonly variables: Record<string, Record<string, number>>;
    readonly binaries: Record<string, 1>;
    readonly options: { readonly tolerance: number };
  }

  /** A solution lists the variables that are not 0. */
  const solver: { Solve(model: Model): Record<string, number | undefined> };
  export default solver;
}
