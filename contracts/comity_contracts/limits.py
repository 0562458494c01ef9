"""The stated limits. Input past one of them is refused."""

MAX_PARTIES = 100
MAX_CANDIDATES = 100
MAX_CLAUSES = 1_000
MAX_OPTIONS = 1_000
MAX_STEPS = 10**15
MAX_ROUNDS = 10_000
MAX_REQUIREMENTS = 200
MAX_REQUIREMENT_CHARACTERS = 20_000
"""Like their number, for a deal's requirements together, and again for each playbook's."""
MAX_REQUIREMENT_DEPTH = 32
MAX_PRODUCT = 10**17
"""What clauses that a requirement multiplies may come to, each counted in its own steps."""
MAX_STRATEGY_CHANGES = 100
MAX_DRAFTS = 20
MAX_OWED_CLOSINGS = 64
"""In a bookmark at a gateway."""
MAX_REFUSED_ANSWERS = 3
"""A draft is sent again after so many refused answers to it. An agent then rejects it."""
MAX_WAIT_SECONDS = 90 * 86_400
"""On the bus: for joining, or for answering a draft, with every extension."""
MAX_EXTENSIONS = 100
MAX_SIGNATURE_CHARACTERS = 2_000
MAX_DECLINE_REASON_CHARACTERS = 100
MAX_FILE_BYTES = 8 * 2**20
MAX_STEP_BYTES = 64 * 2**20
"""On the bus: the invitations, a round's queries, or the closings, for all parties together."""
MAX_NEGOTIATION_ID_CHARACTERS = 200
MAX_AGENT_NAME_CHARACTERS = 100
MAX_GUEST_NAME_CHARACTERS = 254
"""As long as an e-mail address can be."""
MAX_METADATA_ENTRIES = 16
MAX_METADATA_CHARACTERS = 200
MAX_DIGITS = 40
"""On either side of a number's decimal point."""

# Files that are imported.
MAX_XML_DEPTH = 100
MAX_XML_ELEMENTS = 250_000
MAX_TEMPLATE_OPTIONS = 100_000

MAX_ENTRIES = max(MAX_CLAUSES, MAX_OPTIONS)
"""No list or mapping of a valid file or command is longer, so a reader can give up there."""
