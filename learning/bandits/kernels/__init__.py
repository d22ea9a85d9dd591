"""The policies' logic, compiled. Live use and simulation both run it."""
