/** The sizes of the largest towns decide how dense GEO is. With this seed a row has about 33 others within L2(10). */
export const SEED = 9;

export const DATA_FOLDER = "../shared/data";
