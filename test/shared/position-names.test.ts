import { expect, test } from "vitest";
import { axisNamed, positionsAmong } from "../../shared/data/geometry/position-names.ts";

const PAIRS = `ra dec, RAJ2000 DEJ2000, _RAJ2000 _DEJ2000, RA_ICRS DE_ICRS, i:ra i:dec, raMean decMean, ramean decmean,
  ra_deg dec_deg, RAdeg DEdeg, coord_ra coord_dec, s_ra s_dec, ra decl, R.A. Dec., right_ascension declination,
  ALPHA_J2000 DELTA_J2000, ALPHAWIN_J2000 DELTAWIN_J2000, ra_gaia dec_gaia, ra1 dec1, glon glat, ELON ELAT, ecl_lon ecl_lat,
  lon lat, lng lat, long lat, decimalLongitude decimalLatitude, decimallongitude decimallatitude, GPSLongitude GPSLatitude,
  pickup_longitude pickup_latitude, LONGITUDE_DD LATITUDE_DD, start_lng start_lat, dec_long_va dec_lat_va, lon_b lat_b,
  ref_ra ref_dec, cell_lon cell_lat`;

test.each(PAIRS.split(/,\s+/))("%s are a longitude and a latitude", (pair) => {
  const names = pair.split(" ");
  expect(names.map(axisNamed)).toEqual(["longitude", "latitude"]);
  expect(positionsAmong(names.toReversed())[0].names).toEqual(names);
});

test("look-alikes are no positions", () => {
  const names = `ra_error pmra pmdec pmRA pm_dec latency plate decade long_name dec_err b x l delta alpha e_RAJ2000 raErr
    ra_dec_corr lat_long delta_ra dRA ra_offset zip_de time_delta colatitude radius rad is_long long_term lat_ms cos_dec`;
  expect(names.split(/\s+/).filter(axisNamed)).toEqual([]);
});

test.each([
  ["id dec ra x y", "ra dec"],
  ["_RAJ2000 _DEJ2000 e_RAJ2000", "_RAJ2000 _DEJ2000"],
  ["ra_deg dec_deg ra dec", "ra dec"],
  ["sun_ra sun_dec Latitude Longitude", "Longitude Latitude"],
  ["pickup_lat dropoff_lon dropoff_lat", "dropoff_lon dropoff_lat"],
  ["y x", "x y"],
  ["ra_rad dec_rad", undefined],
  ["ra_h ra_m ra_s dec_d dec_m dec_s", undefined],
  ["ra_error dec_error lon", undefined],
])("among %s the position is %s", (names, position) => {
  expect(positionsAmong(names.split(" "))[0]?.names.join(" ")).toBe(position);
});
