"""The dashboard in Chromium, on a real service. Every test also fails on a console error or a request elsewhere."""
