"""Stages that label and repair text."""
