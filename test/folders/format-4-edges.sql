-- What the folder beside this file holds. It was made on two nodes, and stopped cleanly.
-- These are views that a careless upgrade would change, and one that cannot be upgraded at all.
CREATE ARRAY T <big:int64, wide:int64, code:string, f:float> [i=0,9];
INSERT INTO T VALUES (1, 1237645879551066262, 5000000000, '1.23457E+11', 0.5), (2, NULL, 2, '7', -1.5);
CREATE ARRAY VIEW filled AS SELECT i, COALESCE(big, '1.23457E+11') AS c FROM T;
CREATE ARRAY VIEW squares AS SELECT i, ROUND(wide, 0) * ROUND(wide, 0) AS square FROM T;
CREATE ARRAY VIEW stuck [c=0,*] AS SELECT CAST(code AS int64) AS c, COUNT(*) AS n FROM T GROUP BY c;
CREATE ARRAY VIEW sizes AS SELECT i, ABS(f) AS size FROM T;
