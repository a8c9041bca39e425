"""Credentials that are known by their shape alone, because their provider gives them one."""

import re

from ambient_awareness.events.masking.values import MASK
from ambient_awareness.events.patterns import compiled

SHORTEST = 19

# Prefixes, by the characters that follow them and how many of those there are at least.
_PREFIXES = {
    r"[A-Za-z\d]{16}\w*+": """
        ghp_ gho_ ghu_ ghs_ ghr_ hf_ api_org_ npm_ gsk_ r8_ pplx- xai- tvly- sk_live_ sk_test_
        sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_ shpat_ shpca_ shppa_ shpss_ shippo_live_
        shippo_test_ dop_v1_ doo_v1_ dor_v1_ lin_api_ ntn_ pnu_ rdme_ rubygems_ sntryu_ sm_aat_
        sm_pat_ sm_sat_ sgp_ sgp_local_ glsa_ CLOJARS_ sbp_ lsv2_pt_ lsv2_sk_ nfp_ bkua_ phx_
        AGE-SECRET-KEY- NRAK- rnd_ NRJS- p8e- pul- s-s4t2ud- s-s4t2af- dp.pt. dp.sa. dp.ct.
    """,
    r"[\w-]{16,}+(?:\.[\w-]{9,}+)?": """
        sk- glpat- gldt- glft- glrt- glptt- glcbt- glffct- glimt- glagent- gloas- glsoat- GR1348941
        xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- xoxs- xoxe.xoxb- xoxe.xoxp- xapp- pypi- github_pat_
        dckr_pat_ dckr_oat_ GOCSPX- HRKU- PMAK- xkeysib- xsmtpsib- sq0atp- sq0csp- fio-u- tk-us-
        fo1_ duffel_live_ duffel_test_ sb_secret_ figd_ nvapi- tskey- NRII- CFPAT- pcsk_ sha256~
        hvs. hvb. hvr.
    """,
    r"[\w+/=.-]{30,}+": """
        ops_eyJ sntrys_ glc_ fm1a_ fm1r_ fm2_ pscale_tkn_ pscale_oauth_ pscale_pw_ ya29. dt0c01.
        ATATT3 ATCTT3 eyJrIjoi sk.eyJ ZXlKaGJHY2lPaU ZXlKMGVYQWlPaU LS0tLS1CRUdJTiBSU0EgUFJJVkFURS
        LS0tLS1CRUdJTiBQUklWQVRF
    """,
}
_SHAPES = [
    r"(?:AKIA|ASIA|ABIA|ACCA|A3T[A-Z\d])[A-Z\d]{16}",  # AWS
    r"ABSK[A-Za-z\d+/]{100,}+=*",  # Bedrock
    r"AIza[\w-]{30,}+",  # Google
    r"1//0[\w-]{40,}+",
    r"A3-[A-Z\d]{6}-[A-Z\d-]{29,30}",  # 1Password
    r"(?:AKCp|cmVmd|EZAK|EZTK|EAA[A-Z])[\w-]{50,}+",  # Artifactory, EasyPost, Meta, Square
    r"bedrock-api-key-[\w+/=]{28,}+",
    r"re_[A-Za-z\d]{8}_[A-Za-z\d]{24}\b",  # Resend
    r"sl\.(?:u\.)?[\w-]{130,}+",  # Dropbox
    r"cio[A-Za-z\d]{32}\b",  # Cargo
    r"secret_[A-Za-z\d]{43}\b",  # Notion
    r"dp\.st\.(?:[a-z\d_-]{1,35}\.)?[A-Za-z\d]{40,}+",  # Doppler
    r"AAAA[\w-]{7}:APA91b[\w-]{100,}+",  # Firebase
    r"API-[A-Z\d]{26,}+",  # Octopus
    r"LTAI[A-Za-z\d]{12,}+",  # Alibaba
    r"FLWSECK(?:_TEST)?-[\w-]{12,}+",  # Flutterwave
    r"SG\.[\w-]{20,30}\.[\w-]{30,}+",  # SendGrid
    r"(?:SK|dapi|key-)[a-fA-F\d]{32}(?:-\d)?\b",  # Twilio, Databricks, Mailgun
    r"ico-[A-Za-z\d]{32}\b",  # Infracost
    r"4b1d(?=[a-z\d]{0,37}[A-Z])[A-Za-z\d]{38}\b",  # ClickHouse
    r"pat[A-Za-z\d]{14}\.[a-f\d]{64}",  # Airtable
    r"pat-(?:na|eu)\d-[a-f\d-]{36}",  # HubSpot
    r"[ps]at\.[\w-]{22}\.\w{24}\.\w{20}",  # Harness
    r"v1\.0-[a-f\d]{24}-[a-f\d]{100,}+",  # Cloudflare
    r"(?:sc|ext|scauth|authress)_\w{5,30}\.\w{4,6}\.acc[_-][\w+/=.-]{40,}+",  # Authress
    r"[a-f\d]{32}-us\d\d?\b",  # Mailchimp
    r"[A-Za-z\d]{14}\.atlasv1\.[\w=-]{50,}+",  # Terraform
    r"[A-Za-z\d]{6}_[A-Za-z\d]{29}_mmk",  # MaxMind
    r"[\w~.]{3}\dQ~[\w~.-]{31,}+",  # Microsoft Entra
    r"\d{15,16}\|[\w-]{27,}+",  # A Meta app
    r"(?<![_-])[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}+",  # Discord
    r"(?<![_-])eyJ[\w-]{8,}+(?:\.[\w-]*+){2,4}",  # JWT and JWE
]
_TELEGRAM = r"(?:(?<=bot)|(?<![A-Za-z\d]))\d{6,16}:A[\w-]{30,}+"
_PREFIXED = "|".join(
    f"(?:{'|'.join(prefixes.replace('.', '[.]').split())})(?P<rest{number}>{rest})"
    for number, (rest, prefixes) in enumerate(_PREFIXES.items())
)
# A token also starts after an escape, such as \n in JSON or %3D in a URL.
_TOKEN = rf"(?:(?<![A-Za-z\d])|(?<=\\[nt])|(?<=%[\dA-F]{{2}}))(?:{_PREFIXED}|{'|'.join(_SHAPES)})"
# Paths and identifiers are long too, but have no such stretch. They never compile the rest.
_DENSE = r"[A-Za-z\d]{16}|[A-Z\d][a-z]?[A-Z\d][a-z]?[A-Z\d]|\d[a-z]{1,3}\d|\b(?:sk|gl\w+)-"
_SLUG = r"(?:(?:[A-Z]?[a-z]{1,15}+\d{0,2}+|[A-Z]{1,6}+|\d{1,6}+)(?:[_.-]|\Z))++"


def masked(text: str) -> str:
    is_hash = not text.strip("0123456789abcdef")  # No token is, and each commit's id is.
    if is_hash or not compiled(_DENSE).search(text):
        return text
    if ":A" in text:
        text = compiled(_TELEGRAM).sub(MASK, text)
    return compiled(_TOKEN).sub(_replace, text)


def _replace(found: re.Match[str]) -> str:
    """Words may follow a prefix too, as in the branch `sk-fix-retry-for-issue-12`."""
    if found.lastgroup and compiled(_SLUG).fullmatch(found[found.lastgroup]):
        return found[0]
    return MASK
