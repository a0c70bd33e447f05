"""`maintain`: raw notes become cited points on wiki and project pages."""
