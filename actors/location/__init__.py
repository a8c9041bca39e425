"""All that handles coordinates. What leaves this package is names, hours and distances."""
