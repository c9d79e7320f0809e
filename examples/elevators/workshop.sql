CREATE DATABASE workshop;
USE workshop;
CREATE TABLE repairs (
  part varchar(16) PRIMARY KEY, code int NOT NULL, item text NOT NULL, status varchar(16) NOT NULL DEFAULT 'reported', crew varchar(16)
);
INSERT INTO repairs VALUES
  ('m0148', 3110025, 'brake lining', 'assigned', 'freight'),
  ('m0149', 3210006, 'call button', 'assigned', 'passenger'),
  ('m0150', 3310042, 'guide shoe', 'done', 'passenger');
