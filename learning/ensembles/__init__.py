"""Learners made of many others."""
