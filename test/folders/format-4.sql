-- What the folder beside this file holds. It was made on two nodes with two copies, and stopped cleanly.
-- It ends with one more batch: the row (id 9, x 7, y 7, v 0.5) into stars, under the id "night-1".
SET chunk.max_rows = 4;
CREATE ARRAY stars <id:int64, v:double, name:string> [x:double; y:double] KEY (id);
CREATE ARRAY pings <who:string, ok:bool> [t:timestamp=*,*,1 days] DUPLICATES;
INSERT INTO stars VALUES (0, 0, 1, 1e16, 'é'), (0, 1, 2, 1, NULL), (1, 1, 3, -1e16, 'c'), (5, 5, 4, 1e-30, 'd'),
  (5, 6, 5, 2.5, 'e'), (9, 9, 4611686018427387905, 3, 'f');
CREATE ARRAY VIEW near AS
  SELECT a.id, COUNT(*) AS n, SUM(b.v) AS total, MAX(b.name) AS last, COUNT(DISTINCT b.name) AS names
  FROM stars a SIMILARITY JOIN stars b ON a.x = b.x AND a.y = b.y WITH SHAPE L2(1.5) GROUP BY a.id;
CREATE ARRAY VIEW crowds AS SELECT n, COUNT(*) AS members FROM near GROUP BY n;
CREATE ARRAY VIEW pairs AS
  SELECT a.id AS p, b.id AS q FROM stars a SIMILARITY JOIN stars b ON a.x = b.x AND a.y = b.y AND a.id < b.id WITH SHAPE L1(1);
INSERT INTO pings VALUES ('2024-01-01', 'a', true), ('2024-01-01', 'a', true), ('2024-03-01', NULL, false);
ALTER ARRAY stars ADD COLUMN flag:int32;
DELETE FROM stars WHERE id = 5;
