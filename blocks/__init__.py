"""Prefect blocks: one provider's settings for one purpose. The key stays in the keyring."""
