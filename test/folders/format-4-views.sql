-- What the folder beside this file holds, and the backup `format-1-views`. It was made on two nodes, and stopped cleanly.
-- These are views whose SQL format 5 refuses, or reads in another way.
CREATE ARRAY P <id:int64, z:double, band:string, flux:double, err:float, code:string, big:int64> [x:double; y:double] KEY (id);
CREATE ARRAY G <id:int64> [decimalLatitude:double; decimalLongitude:double] KEY (id);
INSERT INTO P VALUES (0, 0, 1, 0, 'g', 100, 0.1, '12', 9223372036854775807), (1, 0, 2, 1, 'g', 900, -0.1, '1.23457E+11', 1),
  (0, 1, 3, 0, 'r', -5, NULL, '7', 3458764513820540927), (5, 5, 4, 0, 'z', 10, 0.3, NULL, 2);
INSERT INTO G VALUES (60, 10, 1), (60, 10.015, 2);
CREATE ARRAY VIEW sound AS SELECT band, SUM(id) AS ids, SQRT(COUNT(*)) AS root FROM P GROUP BY band;
CREATE ARRAY VIEW flat AS
  SELECT a.id, COUNT(*) AS n FROM P a SIMILARITY JOIN P b ON a.x = b.x AND a.y = b.y AND a.z = b.z WITH SHAPE L2(2) GROUP BY a.id;
CREATE ARRAY VIEW shifted AS
  SELECT a.id, b.id AS other FROM P a SIMILARITY JOIN P b ON a.x = b.x AND a.y = b.y - 1 WITH SHAPE L2(2) NEAREST 1;
CREATE ARRAY VIEW swapped AS SELECT COUNT(*) AS n FROM G a SIMILARITY JOIN G b
  ON a.decimalLatitude = b.decimalLatitude AND a.decimalLongitude = b.decimalLongitude WITH SHAPE SPHERE(1 km);
CREATE ARRAY VIEW sizes AS SELECT DISTINCT COUNT(*) AS n FROM P GROUP BY band;
CREATE ARRAY VIEW sizes_counted AS SELECT COUNT(*) AS n FROM sizes;
CREATE INDEX sizes_by_band ON sizes (band);
CREATE ARRAY VIEW bands AS SELECT DISTINCT COUNT(*) AS n FROM P GROUP BY band;
CREATE ARRAY VIEW green AS SELECT n FROM bands WHERE band = 'g';
CREATE ARRAY VIEW precise AS SELECT id, COALESCE(err, 9) AS err FROM P WHERE ABS(err) <= 0.1;
CREATE INDEX precise_by_id ON precise (id);
CREATE ARRAY VIEW rounded AS SELECT id, ROUND(big, 0) AS big FROM P;
CREATE ARRAY VIEW mags AS SELECT band, -2.5 * LOG10(SUM(flux)), SQRT(COUNT(*)) AS root, SUM(big) AS big FROM P GROUP BY band;
CREATE ARRAY VIEW mags_counted AS SELECT COUNT(*) AS n FROM mags;
CREATE ARRAY VIEW codes AS SELECT id, CAST(code AS int64) AS code FROM P;
CREATE ARRAY VIEW quoted AS SELECT COUNT(*) AS n FROM P WHERE big <> '1.23457E+11' AND big <> 3.4587645138205409e18;
ALTER ARRAY VIEW mags SET FRESHNESS '1 minute';
DELETE FROM G WHERE id = 9;
