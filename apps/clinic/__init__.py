"""Users, roles, policy and the audit trail."""
