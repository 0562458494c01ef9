"""What is decided. Pure and exact: no I/O, clock or randomness, and no float decides anything.

Other packages take the names below from here, and import none of the engine's own modules.
"""

from comity_engine.consent.documents import Preamble as Preamble
from comity_engine.consent.documents import certificate_of as certificate_of
from comity_engine.consent.documents import check_signature as check_signature
from comity_engine.consent.signatures import Jwk as Jwk
from comity_engine.consent.signatures import canonical as canonical
from comity_engine.consent.signatures import public_part as public_part
from comity_engine.consent.signatures import sign as sign
from comity_engine.consent.signatures import signer as signer
from comity_engine.consent.signatures import thumbprint as thumbprint
from comity_engine.journal.journal import Diverged as Diverged
from comity_engine.journal.journal import Journal as Journal
from comity_engine.journal.reading import Outline as Outline
from comity_engine.journal.reading import RawEntry as RawEntry
from comity_engine.journal.reading import json_value as json_value
from comity_engine.journal.story import Story as Story
from comity_engine.journal.story import read_deal as read_deal
from comity_engine.journal.writing import Chain as Chain
from comity_engine.negotiation.drafts import counters_to as counters_to
from comity_engine.negotiation.phases import Late as Late
from comity_engine.negotiation.phases import Repeated as Repeated
from comity_engine.negotiation.phases import StateMachine as StateMachine
from comity_engine.points.clause import Date as Date
from comity_engine.points.clause import Number as Number
from comity_engine.points.clause import PointClause as PointClause
from comity_engine.points.deal import PointDeal as PointDeal
from comity_engine.points.deal import check_requirements as check_requirements
from comity_engine.points.deal import point_deal as point_deal
from comity_engine.points.playbook import PointPlaybook as PointPlaybook
from comity_engine.points.playbook import point_playbook as point_playbook
from comity_engine.points.playbook import point_playbooks as point_playbooks
from comity_engine.points.position import PointPosition as PointPosition
from comity_engine.rules.stake import FIRM as FIRM
from comity_engine.rules.standing import charge as charge
from comity_engine.rules.versions import require_known_rules as require_known_rules
from comity_engine.rules.versions import rules_of as rules_of
from comity_engine.search.work import NeedsTime as NeedsTime
from comity_engine.views.alternatives import Alternatives as Alternatives
from comity_engine.views.conclusion import Conclusion as Conclusion
from comity_engine.views.conclusion import closing_figures as closing_figures
from comity_engine.views.conflict import Conflict as Conflict
from comity_engine.views.conflict import conflict_among as conflict_among
from comity_engine.views.own_satisfaction import OwnCheck as OwnCheck
from comity_engine.views.own_satisfaction import own_satisfaction as own_satisfaction
from comity_engine.views.reader import ClauseSight as ClauseSight
from comity_engine.views.reader import DraftSight as DraftSight
from comity_engine.views.reader import Reader as Reader
from comity_engine.views.reader import RequirementSight as RequirementSight
from comity_engine.views.reader import Sight as Sight
from comity_engine.views.reader import own_stakes as own_stakes
from comity_engine.views.what_if import WhatIf as WhatIf
from comity_engine.views.what_if import decide_again as decide_again
