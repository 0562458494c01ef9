"""The web console. Python draws every page; the scripts only fetch them and read forms."""
