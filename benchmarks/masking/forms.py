"""Ways in which people write a secret. These were at hand while the patterns were tuned.

`NAME`, `name`, `naMe`, `NaMe` and `na-me` in angle quotes stand for one name in that style, and
`«V»` for a value. In a token, `«a20»` is 20 random characters of the alphabet `a`.
"""

NAMES = """password, db password, admin password, smtp pass, db pass, api key, secret key, token,
    access token, auth token, client secret, private key, secret, passphrase, refresh token,
    aws secret access key, jwt secret, postgres password, encryption key, bot token, pwd,
    mysql root password, redis password, keystore password, sasl password, mail pass, passwd,
    user pw, webhook secret, signing secret, consumer secret, app secret, session secret,
    github token, vault token, id token, npm token, openai api key, stripe key, master key,
    secret key base, service role key, datadog app key, apikey, credentials, access key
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
"""
