"""What a plain table does not declare: its header, its orientation and its labels."""
