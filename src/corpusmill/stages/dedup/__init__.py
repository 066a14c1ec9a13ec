"""Stages that remove copies."""
