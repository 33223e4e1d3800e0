"""The REST API, its tokens and the dashboard."""
