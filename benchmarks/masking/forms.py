"""Ways in which people write a secret.

`NAME`, `name`, `naMe`, `NaMe` and `na-me` in angle quotes stand for one name in that style, and
`«V»` for a value. In a token, `«a20»` is 20 random characters of the alphabet `a`.
"""

NAMES = """password, db password, admin password, smtp pass, db pass, api key, secret key, token,
    access token, auth token, client secret, private key, secret, passphrase, refresh token,
    aws secret access key, jwt secret, postgres password, encryption key, bot token, pwd,
    mysql root password, redis password, keystore password, sasl password, mail pass, passwd,
    user pw, webhook secret, signing secret, consumer secret, app secret, session secret,
    github token, vault token, id token, npm token, openai api key, stripe key, master key,
    secret key base, service role key, datadog app key, apikey, credentials, access key,
    mariadb password, ldap bind password, truststore password, grafana admin password,
    ftp pass, root passwd, gpg passphrase, oauth client secret, cookie secret, nextauth secret,
    slack bot token, session token, registry token, personal access token, api token, api secret,
    anthropic api key, sendgrid key, license key, storage account key, minio secret key, hmac key,
    elastic password, rabbitmq default pass, wordpress db password, imap password,
    cert password, backup passphrase, sa password, django secret key, azure client secret,
    stripe webhook secret, totp secret, twilio auth token, discord token, sonar token, bearer token,
    cloudflare api token, gemini api key, mailgun key, signing key, consumer key,
    aws session token,
    keycloak admin password, neo4j password, proxy password, replication password,
    vnc password, wifi pass, key passphrase, google client secret, api client secret, otp secret,
    csrf secret, telegram token, hf token, deploy token, influx token, admin token, groq api key,
    maps api key, pusher key, deploy key, private key, access key secret
"""

WRITTEN = r"""
«NAME»=«V»
export «NAME»="«V»"
«NAME»='«V»' ./serve
set «NAME»=«V»
$env:«NAME» = "«V»"
ENV «NAME» «V»
«NAME» ?= «V»
docker run -e «NAME»=«V» shop
«name»: «V»
  «NAME»: «V»
«naMe»: "«V»"
- name: «NAME»⏎  value: «V»
«name»: |⏎  «V»
«name» = «V»
«name» = "«V»"
spring.datasource.«na-me»=«V»
{"«name»": "«V»"}
{"id":1,"«naMe»":"«V»"}
{"body": "{\"«name»\": \"«V»\"}"}
"{\\\"«naMe»\\\":\\\"«V»\\\"}"
{"name": "«NAME»", "value": "«V»"}
{'«name»': '«V»'}
{ «naMe»: '«V»' }
const «naMe» = `«V»`;
const «naMe»: string = '«V»';
«name»: str = "«V»"
«name»: Optional[str] = '«V»'
connect(host="db", «name»="«V»")
os.environ["«NAME»"] = "«V»"
os.getenv("«NAME»", "«V»")
process.env.«NAME» || '«V»'
«naMe» := "«V»"
var «naMe» string = "«V»"
const «NAME»: &str = "«V»";
let «name» = String::from("«V»");
private static final String «NAME» = "«V»";
config.set«NaMe»("«V»");
#define «NAME» "«V»"
char «name»[] = "«V»";
'«name»' => '«V»',
:«name» => "«V»"
define('«NAME»', '«V»');
«name» <- "«V»"
if «name» == "«V»":
<«naMe»>«V»</«naMe»>
<add key="«NaMe»" value="«V»" />
<db «naMe»="«V»"/>
Server=db;User Id=sa;«NaMe»=«V»;Encrypt=true
https://shop.example/v1?«name»=«V»&page=2
X-«na-me»: «V»
deploy --«na-me» «V»
deploy --«na-me»=«V» --wait
deploy -«na-me» '«V»'
java -D«naMe»=«V» -jar shop.jar
Command '['deploy', '--«na-me»', '«V»']' returned non-zero exit status 1.
level=info «name»=«V» took=3ms
the «name» is «V»
Authorization: Bearer «V»
{"Authorization": "Basic «V»"}
curl -H 'Authorization: token «V»' https://shop.example
Cookie: theme=dark; sid=«V»
curl -u admin:«V» https://shop.example
curl -sS --user "admin:«V»" https://shop.example
['curl', '-u', 'admin:«V»']
mysql -u root -p«V» shop
docker login -u ci -p «V» registry.example
sshpass -p '«V»' ssh db
redis-cli -h cache -a «V» ping
openssl rsa -in a.pem -passin pass:«V»
postgres://shop:«V»@db:5432/shop
redis://:«V»@cache
amqp://shop:ab/«V»@queue/
shop:«V»@tcp(db:3306)/shop
machine shop.example login ci password «V»
CREATE USER shop IDENTIFIED BY '«V»';
ALTER ROLE shop WITH PASSWORD '«V»';
requests.get(url, auth=("admin", "«V»"))
declare -x «NAME»="«V»"
set -gx «NAME» «V»
setx «NAME» "«V»"
ARG «NAME»=«V»
Environment="«NAME»=«V»"
      - «NAME»=«V»
heroku config:set «NAME»=«V» -a shop
kubectl create secret generic shop --from-literal=«na-me»=«V»
helm install shop . --set auth.«naMe»=«V»,replicas=2
terraform apply -var '«name»=«V»'
aws configure set «name» «V»
gh secret set «NAME» --body «V»
Connect-Shop -«NaMe» "«V»"
ansible-playbook -e "«name»=«V» env=prod" site.yml
«name»: '«V»'  # rotate in May
«name»: &shared «V»
{«name»: «V», port: 5432}
«name»   = "«V»"
variable "«name»" { default = "«V»" }
shop.«name»:«V»
fastcgi_param «NAME» «V»;
//registry.example/:_«naMe»=«V»
val «naMe»: String = "«V»"
let «naMe» = "«V»" // for now
public string «NaMe» { get; set; } = "«V»";
Config{«NaMe»: "«V»", Port: 80}
props.put("«name»", "«V»");
Client.builder().«naMe»("«V»").build()
$«naMe» = '«V»';
my %config = («name» => '«V»');
config :shop, «name»: "«V»"
ENV['«NAME»'] ||= '«V»'
{:«na-me» "«V»"}
local «name» = [[«V»]]
NSString *«naMe» = @"«V»";
std::string «name»{"«V»"};
self.«name» = b'«V»'
Settings(«name»='«V»', debug=False)
[('«name»', '«V»'), ('page', '2')]
map[«name»:«V» user:ci]
Login(user=ci, «naMe»=«V»)
<Form «naMe»={"«V»"} />
<property name="«naMe»" value="«V»"/>
<string name="«name»">«V»</string>
<wsse:«NaMe» Type="text">«V»</wsse:«NaMe»>
UPDATE users SET «name» = '«V»' WHERE id = 3;
grant_type=password&«name»=«V»&scope=all
https://shop.example/back#«name»=«V»
next=%2Flogin%3F«name»%3D«V»
b'{"«name»":"«V»"}'
msg="{\n  \"«naMe»\": \"«V»\"\n}"
+«NAME»=«V»
.env:3:«NAME»=«V»
Using «name» «V» for the upload
**«NAME»**: `«V»`
PRIVATE-TOKEN: «V»
Ocp-Apim-Subscription-Key: «V»
> Proxy-Authorization: Basic «V»
req.Header.Set("Authorization", "Bearer «V»")
Set-Cookie: connect.sid=«V»; Path=/; HttpOnly
wget --http-user=ci --http-password=«V» https://shop.example
PGPASSWORD=«V» psql -h db
mysqldump -h db -uroot -p'«V»' shop
smbclient //files/share -U ci%«V»
az login --service-principal -u shop -p «V» --tenant t
keytool -list -storepass «V»
lftp -u ci,«V» files.example
mongodb+srv://shop:«V»@cluster.example/?retryWrites=true
git clone https://oauth2:«V»@git.example/shop.git
jdbc:sqlserver://db;user=sa;password=«V»;
DefaultEndpointsProtocol=https;AccountName=shop;AccountKey=«V»;
requirepass «V»
smtp.login("ci@shop.example", "«V»")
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
local «name»="«V»"
env -i «NAME»=«V» ./job
+ export «NAME»=«V»
ssh deploy@web "«NAME»=«V» ./restart"
0 3 * * * «NAME»=«V» /usr/local/bin/backup
$«NaMe» = ConvertTo-SecureString "«V»" -AsPlainText
set "«NAME»=«V»"
«NAME» := «V»
kubectl set env deploy/shop «NAME»=«V»
podman run --env "«NAME»=«V»" shop
npm config set «naMe» «V»
dotnet user-secrets set "Shop:«NaMe»" "«V»"
pulumi config set --secret «naMe» «V»
mvn deploy -Dshop.«na-me»=«V»
cmake -D«NAME»:STRING=«V» ..
python job.py --«name» "«V»" --epochs 3
CMD ["serve", "--«na-me»", "«V»"]
ExecStart=/usr/bin/shop -«na-me»=«V»
env:⏎  «NAME»: '«V»'
- key: «NAME»⏎  value: "«V»"
«name»: !!str «V»
[shop]⏎«name»=«V»⏎port=80
«na-me» = '«V»'
{⏎  "«NaMe»": "«V»",⏎  "Port": 80⏎}
{"ParameterKey":"«NaMe»","ParameterValue":"«V»"}
{&quot;«naMe»&quot;:&quot;«V»&quot;}
"{\"env\":{\"«NAME»\":\"«V»\"}}"
«NAME»: Final = "«V»"
«NAME» = env("«NAME»", default="«V»")
«name» = (⏎    "«V»"⏎)
dict(user="ci", «name»="«V»")
environ({'HOME': '/root', '«NAME»': '«V»'})
Namespace(«name»='«V»', verbose=True)
private readonly «naMe» = '«V»';
module.exports = { «NAME»: "«V»" }
params.append("«name»", "«V»");
const [«naMe», set] = useState("«V»");
const «naMe» = "«V»"
viper.SetDefault("«name»", "«V»")
Config { «name»: Some("«V»"), port: 80 }
.with«NaMe»("«V»")
System.setProperty("shop.«naMe»", "«V»");
buildConfigField "String", "«NAME»", "\"«V»\""
static let «naMe»: String = "«V»"
$config['«name»'] = "«V»";
#<Shop @«name»="«V»">
Sys.setenv(«NAME» = "«V»")
DECLARE @«NaMe» varchar(64) = '«V»'
<Parameter name="«naMe»">«V»</Parameter>
<shop.«naMe»>«V»</shop.«naMe»>
<div data-«na-me»="«V»">
POST /oauth?client_id=shop&«name»=«V» 401
HTTPError: 403 for url: https://shop.example/v1?«naMe»=«V»
time=12:00 msg="login" «name»="«V»"
[INFO] «NAME» => «V»
Your new «name»: «V»
«NAME»	«V»
-H "X-«NaMe»: «V»"
AUTHORIZATION: basic «V»
{ headers: { Authorization: `Bearer «V»` } }
Authorization: «V»
Cookie: sessionid=«V»; csrftoken=a
rediss://default:«V»@cache.example:6380/0
pip install -i https://ci:«V»@packages.example/simple shop
smtps://ci%40shop.example:«V»@mail.example
curl -fsSL -X POST --user ci:«V» https://shop.example
mysql --user=root --password=«V»
helm registry login r.example -u ci -p «V»
HTTPBasicAuth("ci", "«V»")
DriverManager.getConnection(url, "sa", "«V»")
echo 'root:«V»' | chpasswd
typeset -x «NAME»=«V»
export «NAME»=«V» && npm start
[ "$«NAME»" = "«V»" ] || exit 1
Set-Item env:«NAME» "«V»"
@{ «NaMe» = '«V»' }
docker compose run -e «NAME»='«V»' web
ENV «NAME»="«V»" PORT=80
oc new-app shop -p «NAME»=«V»
aws ssm put-parameter --name /shop/«NAME» --value «V»
az webapp config appsettings set --settings «NAME»=«V»
netlify env:set «NAME» «V»
spark-submit --conf spark.shop.«naMe»=«V» job.py
make release «NAME»=«V»
node cli.js --«naMe» «V» --dry-run
root  812  0.1 /usr/bin/agent --«na-me»=«V» --daemon
execve("/bin/agent", ["agent", "--«na-me»", "«V»"], 0x7ffd)
  «naMe»: «V» # temporary
"«NAME»": «V»
environment: [«NAME»=«V», PORT=80]
«name»:⏎  «V»
«NaMe»=«V»
«name» : «V»
environment.«NAME» = "«V»";
{ name = "«NAME»", value = "«V»" }
[{"«name»":"«V»","ttl":60}]
{"level":"debug","msg":"«name»=«V»"}
{\u0022«naMe»\u0022:\u0022«V»\u0022}
«name»: bytes = b"«V»"
def connect(«name»="«V»"):
client.«name» = "«V»"
settings.get("«name»", "«V»")
patch.dict(os.environ, {"«NAME»": "«V»"})
OrderedDict([('«name»', '«V»')])
var «naMe»="«V»",n=3;
<Map «naMe»="«V»" zoom={3} />
cy.get('#«name»').type('«V»')
headers.set('x-«na-me»', '«V»')
flag.String("«na-me»", "«V»", "for the shop")
{Host:db «NaMe»:«V» Port:80}
static «NAME»: &'static str = "«V»";
const val «NAME» = "«V»"
«naMe» '«V»'
options.«NaMe» = @"«V»";
putenv("«NAME»=«V»");
[«name»] => «V»
«NAME» = '«V»'.freeze
«name» = "«V»" :: Text
INSERT INTO settings VALUES ('«name»', '«V»');
<entry key="«name»">«V»</entry>
<«NaMe» value="«V»"/>
<env name="«NAME»" value="«V»" force="true"/>
myapp://callback?state=1&«name»=«V»
"GET /hook?«name»=«V» HTTP/1.1" 200 12
WARN retrying with «name»=«V», attempt 2
«NaMe» ..... «V»
Loaded «NAME» («V»)
here is my «name»: «V» can you check it?
`«NAME»=«V»`
< x-«na-me»: «V»
--header="Authorization: Token «V»"
Authorization=Bearer «V»
"authorization": ["Bearer «V»"]
Headers({'cookie': 'session=«V»'})
ftp://ci:«V»@files.example/a.zip
nats://ci:«V»@10.0.0.4:4222
origin	https://x-access-token:«V»@git.example/shop.git (push)
curl -k -uadmin:«V» https://shop.example
svn checkout --username ci --password «V» svn://shop
sqlplus shop/«V»@db
net use Z: \\files\share /user:ci «V»
auth: { user: 'ci', pass: '«V»' }
"""

TOKENS = """
ghp_«a36» gho_«a36» github_pat_«a22»_«a59» glpat-«u20» glrt-«u20» sk-«a48» sk-proj-«u156»
sk-ant-api03-«u93»AA hf_«l34» gsk_«a52» pplx-«a48» AKIA«U16» ASIA«U16» AIza«u35» ya29.«u120»
GOCSPX-«u28» xoxb-«d12»-«d12»-«a24» xapp-1-«U11»-«d13»-«h64» sk_live_«a24» rk_test_«a99»
whsec_«a32» npm_«a36» pypi-AgEIcHlwaS5vcmc«u80» rubygems_«h48» dckr_pat_«u27» dop_v1_«h64»
SG.«u22».«u43» SK«h32» «h32»-us14 key-«h32» shpat_«h32» sq0atp-«u22» dapi«h32» dp.pt.«a43»
hvs.«u95» «a14».atlasv1.«a67» pul-«h40» PMAK-«h24»-«h34» lin_api_«a40» ntn_«d11»«a35»
glsa_«a32»_«h8» sntryu_«h64» NRAK-«U27» pscale_pw_«u43» AGE-SECRET-KEY-1«U58» ATATT3«u186»
«a3»8Q~«u34» LTAI«a20» HRKU-AA«u58» sha256~«u43» eyJ«u33».eyJ«u70».«u43» M«a25».«u6».«u38»
https://api.telegram.org/bot«d10»:AA«u33»/getMe https://discord.com/api/webhooks/«d18»/«u68»
https://hooks.slack.com/services/T«U8»/B«U8»/«a24» https://«h40»@git.example/shop.git
https://shop.blob.example/a?sv=2024&sig=«a43»%3D
-----BEGIN␣PGP␣PRIVATE␣KEY␣BLOCK-----⏎⏎«b64»⏎«b64»⏎-----END␣PGP␣PRIVATE␣KEY␣BLOCK-----
-----BEGIN␣OPENSSH␣PRIVATE␣KEY-----⏎«b70»⏎«b70»
ghs_«a36» ghr_«a76» gldt-«u20» glptt-«h40» sk-svcacct-«u156» sk-or-v1-«h64» sk-ant-admin01-«u93»AA
r8_«a37» xai-«a80» nvapi-«u64» xoxp-«d12»-«d12»-«d13»-«h32» xoxe-1-«U146» shpss_«h32» doo_v1_«h64»
xkeysib-«h64»-«a16» EAAM«a150» EZAK«a54» pnu_«a36» glc_«b80»= hvb.«u150» fm2_«b140» AKCp«a69»
ops_eyJ«a260» pat«a14».«h64» dt0c01.«U24».«U64» sgp_«h16»_«h40» sbp_«h40» tskey-auth-«a12»-«a32»
«d10»:AA«u33» re_«a8»_«a24» secret_«a43» sl.«u135» cio«a32»
https://«h32»@o1.ingest.example/42 https://shop.s3.example/a?X-Amz-Signature=«h64»
https://maps.example/json?address=x&key=«a32»
-----BEGIN␣EC␣PRIVATE␣KEY-----\\n«b64»\\n«b64»\\n-----END␣EC␣PRIVATE␣KEY-----
-----BEGIN␣ENCRYPTED␣PRIVATE␣KEY-----⏎«b64»⏎-----END␣ENCRYPTED␣PRIVATE␣KEY-----
ghu_«a36» glagent-«u50» gloas-«h64» glcbt-«d2»_«u20» sk-admin-«u124» sk-«h32» api_org_«l34»
xoxb-«d11»-«a24» sk_test_«a99» shppa_«h32» shippo_live_«h40» sq0csp-«u43» dor_v1_«h64» rdme_«h70»
lsv2_pt_«h32»_«h10» tvly-«a32» pcsk_«a6»_«a63» figd_«u40» nfp_«a36» ABSK«b128» cmVmd«a59» p8e-«a32»
sntrys_eyJ«b120»_«b43» pscale_tkn_«u43» dp.st.prd.«a43» 1//0«u100» API-«U30» fo1_«u43» CFPAT-«u43»
eyJ«u17».eyJ«u200».«u342» https://shop.webhook.office.com/webhookb2/«h32»/IncomingWebhook/«h32»
https://shop.azurewebsites.example/api/run?code=«u54»==
-----BEGIN␣DSA␣PRIVATE␣KEY-----⏎«b64»⏎«b64»⏎-----END␣DSA␣PRIVATE␣KEY-----
{"private_key":"-----BEGIN␣PRIVATE␣KEY-----\\n«b64»\\n-----END␣PRIVATE␣KEY-----\\n"}
github_pat_11«U20»_«a59» glsoat-«u20» glft-«u20» GR1348941«u20» sk-proj-«a48» sk-lf-«h8»-«h4»-«h12»
xoxs-«d10»-«d10»-«d12»-«h10» xoxe.xoxp-1-«U164» rk_live_«a24» shpca_«h32» EAAA«u60» EZTK«a54»
ABIA«U16» ya29.c.«u200» pscale_oauth_«u43» sb_secret_«u31» phx_«a43» bkua_«h40» NRII-«u32»
duffel_test_«u43» CLOJARS_«h60» ico-«a32» tk-us-«u48» fio-u-«u64» s-s4t2ud-«h64» ATCTT3«u180»
eyJrIjoi«a90» sk.eyJ«u60».«u22» A3-«U6»-«U6»-«U5»-«U5»-«U5»-«U5» pat-na1-«h8»-«h4»-«h4»-«h4»-«h12»
rnd_«a28» https://hooks.slack.com/workflows/T«U8»/A«U10»/«d18»/«a24»
-----BEGIN␣RSA␣PRIVATE␣KEY-----⏎Proc-Type:␣4,ENCRYPTED⏎⏎«b64»⏎-----END␣RSA␣PRIVATE␣KEY-----
gho_«a36» glpat-«u32».01.«a9» glffct-«u20» glimt-«u25» sk-ant-oat01-«u95» sk-None-«a48»
xoxa-2-«d12»-«h32» xoxr-«a40» sk_prod_«a32» shippo_test_«h40» sq0atp-«u43» npm_«a36» hvs.«a24»
hvr.«u90» pul-«h40» sm_pat_«a16» NRJS-«h19» FLWSECK_TEST-«h32»-X v1.0-«h24»-«h146» 4b1d«a38»
«a6»_«a29»_mmk pat.«u22».«a24».«a20» lsv2_sk_«h32»_«h10» xsmtpsib-«h64»-«a16» dapi«h32»-2
tskey-api-«a12»-«a32» fm1r_«b120» N«a23».«u6».«u27» «d15»|«u27» dckr_oat_«u32» AAAA«u7»:APA91b«u134»
https://discordapp.com/api/webhooks/«d19»/«u68»
-----BEGIN␣PRIVATE␣KEY-----␣«b64»␣«b64»␣-----END␣PRIVATE␣KEY-----
"""
