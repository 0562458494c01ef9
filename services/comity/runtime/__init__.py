"""What any long-running process needs: logs, tasks and signals."""
