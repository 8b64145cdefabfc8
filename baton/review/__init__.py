"""Users, versions and decisions: everything between a written text and its release."""
