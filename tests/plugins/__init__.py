"""What pytest needs in order to run these tests. conftest.py loads each module."""
