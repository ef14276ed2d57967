"""The `nearfit` command and its process. Only here does nearfit change anything process-wide."""
