"""Describes the tasks of a repository's DAGs, with no server and no database."""
