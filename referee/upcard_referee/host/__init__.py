"""Bots as processes of this machine: launching, confining, watching and ending them."""
