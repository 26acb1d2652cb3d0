"""Tracing a photo, scan or screenshot: decode it, find the sheet, segment the ink, and follow its centre lines."""
