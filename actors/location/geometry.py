"""A position that does not print itself."""

from dataclasses import dataclass
from math import asin, cos, radians, sin, sqrt

KM_PER_DEGREE = 111.195
_EARTH_KM = 6371.0


@dataclass(frozen=True, repr=False, slots=True)
class Point:
    lat: float
    lon: float

    def __repr__(self) -> str:
        return "Point(...)"

    def km_to(self, other: "Point") -> float:
        north, east = radians(other.lat - self.lat), radians(other.lon - self.lon)
        shrink = cos(radians(self.lat)) * cos(radians(other.lat))
        return 2 * _EARTH_KM * asin(min(1, sqrt(sin(north / 2) ** 2 + shrink * sin(east / 2) ** 2)))

    def towards(self, other: "Point", share: float) -> "Point":
        east = (other.lon - self.lon + 180) % 360 - 180
        return Point(self.lat + (other.lat - self.lat) * share, self.lon + east * share)

    def coarse(self) -> "Point":
        """Rounded to about 10 km, also where the meridians draw together."""
        lat = round(self.lat, 1)
        step = min(3600, round(1 / max(cos(radians(lat)), 1e-6))) / 10
        return Point(lat, max(-180.0, min(180.0, round(round(self.lon / step) * step, 1))))
