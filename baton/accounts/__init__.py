"""Users, what each may do, and their console sessions."""
