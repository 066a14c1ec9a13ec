"""Stages that protect people."""
