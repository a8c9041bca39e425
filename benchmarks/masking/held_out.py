"""More forms, written after the patterns were frozen. Tuning on them would void their figure."""

NAMES = """mariadb password, ldap bind password, truststore password, grafana admin password,
    ftp pass, root passwd, gpg passphrase, oauth client secret, cookie secret, nextauth secret,
    slack bot token, session token, registry token, personal access token, api token, api secret,
    anthropic api key, sendgrid key, license key, storage account key, minio secret key, hmac key"""

WRITTEN = r"""
readonly «NAME»='«V»'
: "${«NAME»:=«V»}"
«NAME»=${«NAME»:-«V»}
echo "«NAME»=«V»" >> .env
sudo «NAME»=«V» make deploy
setenv «NAME» «V»
[Environment]::SetEnvironmentVariable("«NAME»", "«V»", "User")
docker build --build-arg «NAME»=«V» .
"Env": ["PATH=/bin", "«NAME»=«V»"]
fly secrets set «NAME»="«V»"
gcloud run deploy shop --set-env-vars MODE=prod,«NAME»=«V»
./gradlew publish -P«naMe»=«V»
git config --global shop.«naMe» «V»
vault kv put kv/shop «name»=«V»
http POST shop.example/login «name»=«V»
curl -d '{"«name»":"«V»"}' https://shop.example
curl -F "«name»=«V»" https://shop.example
curl -d "{\"«naMe»\":\"«V»\"}" https://shop.example
args: ["--«na-me»=«V»", "--verbose"]
    - --«na-me»⏎    - «V»
shop.exe /«naMe»:«V»
«na-me»: >-⏎    «V»
"«name»" : "«V»",
«name»='«V»' # do not commit
db = { host = "db", «name» = "«V»" }
«name» «V»
«NAME» = '''«V»'''
app.config['«NAME»'] = '«V»'
os.environ.setdefault("«NAME»", "«V»")
«name»: SecretStr = Field(default="«V»")
parser.add_argument("--«na-me»", default="«V»")
monkeypatch.setenv("«NAME»", "«V»")
E       assert {'«name»': '«V»'} == {}
«name»    = '«V»'
export const «NAME» = "«V»" as const
localStorage.setItem('«naMe»', '«V»')
new Client({«naMe»:"«V»",retries:3})
this.«naMe» = options.«naMe» ?? "«V»";
os.Setenv("«NAME»", "«V»")
&Options{«NaMe»:"«V»"}
«name»: "«V»".to_string(),
static const char *«name» = "«V»";
@Value("${shop.«na-me»:«V»}")
"«naMe»" to "«V»"
"«name»" -> "«V»"
Dim «naMe» As String = "«V»"
final «naMe» = '«V»';
(setq «na-me» "«V»")
{«name», <<"«V»">>}
<«NAME»>⏎  «V»⏎</«NAME»>
<key>«NAME»</key><string>«V»</string>
<input type="hidden" name="«name»" value="«V»">
<meta-data android:name="shop.«NAME»" android:value="«V»"/>
GET /v2/items?limit=5&«naMe»=«V» HTTP/1.1
wss://shop.example/live?«name»=«V»
DEBUG «NaMe»: «V» (from the environment)
invalid «name» "«V»" for user ci
| «NAME» | «V» |
headers={'authorization': 'Bearer «V»'}
proxy_set_header Authorization "Basic «V»";
X-Auth-Token: «V»
x-goog-api-key:«V»
git -c http.extraHeader="Authorization: Bearer «V»" fetch
HTTPS_PROXY=http://ci:«V»@proxy:3128
sqlalchemy.url = mysql+pymysql://shop:«V»@db/shop
host=db user=shop password=«V» sslmode=require
Driver={SQL};Uid=sa;Pwd=«V»;
mongosh --username ci --password «V»
twine upload -u __token__ -p «V» dist/*
echo «V» | docker login -u ci --password-stdin
gpg --batch --passphrase «V» -d a.gpg
new NetworkCredential("ci", "«V»")
"""

TOKENS = """
ghu_«a36» glagent-«u50» gloas-«h64» glcbt-«d2»_«u20» sk-admin-«u124» sk-«h32» api_org_«l34»
xoxb-«d11»-«a24» sk_test_«a99» shppa_«h32» shippo_live_«h40» sq0csp-«u43» dor_v1_«h64» rdme_«h70»
lsv2_pt_«h32»_«h10» tvly-«a32» pcsk_«a6»_«a63» figd_«u40» nfp_«a36» ABSK«b128» cmVmd«a59» p8e-«a32»
sntrys_eyJ«b120»_«b43» pscale_tkn_«u43» dp.st.prd.«a43» 1//0«u100» API-«U30» fo1_«u43» CFPAT-«u43»
eyJ«u17».eyJ«u200».«u342» https://shop.webhook.office.com/webhookb2/«h32»/IncomingWebhook/«h32»
https://shop.azurewebsites.example/api/run?code=«u54»==
-----BEGIN␣DSA␣PRIVATE␣KEY-----⏎«b64»⏎«b64»⏎-----END␣DSA␣PRIVATE␣KEY-----
{"private_key":"-----BEGIN␣PRIVATE␣KEY-----\\n«b64»\\n-----END␣PRIVATE␣KEY-----\\n"}
"""
