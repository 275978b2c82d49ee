"""An Airflow on SQLite and loopback, in which the two sides of a change take turns."""
