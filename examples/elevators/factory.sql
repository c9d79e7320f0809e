CREATE TABLE elevators (code bigint PRIMARY KEY, device text NOT NULL, model text NOT NULL);
INSERT INTO elevators VALUES (3110025, 'A-17', 'Cargo 2000'), (3210006, 'B-04', 'Tower 630'), (3310042, 'C-11', 'Tower 1000');
