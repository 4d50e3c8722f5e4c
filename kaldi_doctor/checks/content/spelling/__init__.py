"""Spellings that make two words of one."""
