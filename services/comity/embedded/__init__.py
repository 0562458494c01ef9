"""A whole negotiation in this process, with no broker: the same steps that the services take."""

from comity.embedded.api import DEFAULT_ID as DEFAULT_ID
from comity.embedded.api import play as play
