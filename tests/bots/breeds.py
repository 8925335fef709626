"""Starts children that try to outlive it. Each has $MARK in its command line."""

import os
import subprocess

from upcard.bots import Simple

CHILD = ["sh", "-c", "sleep 1000; true", os.environ["MARK"]]


class Breeds(Simple):
    @classmethod
    def setup(cls):
        subprocess.Popen(CHILD)
        subprocess.Popen(CHILD, start_new_session=True, env={})
        subprocess.run(["setsid", "--fork", *CHILD], check=True)
