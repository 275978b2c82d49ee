"""Runs a throw-away Airflow for as long as its standard input is open. Usage: local.py <scratch folder>"""

import os
import sys

if __name__ == "__main__":
    writes_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path[0] = os.path.dirname(os.path.abspath(__file__))

    from longpole_local.guardian import guard
    from longpole_local.orders import serve

    del sys.path[0]
    sys.dont_write_bytecode = writes_no_bytecode
    guard(sys.argv[1], serve)
