"""More forms, written after the patterns were frozen. Tuning on them would void their figure."""

NAMES = """keycloak admin password, neo4j password, proxy password, replication password,
    vnc password, wifi pass, key passphrase, google client secret, api client secret, otp secret,
    csrf secret, telegram token, hf token, deploy token, influx token, admin token, groq api key,
    maps api key, pusher key, deploy key, private key, access key secret"""

WRITTEN = r"""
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
gho_«a36» glpat-«u32».01.«a9» glffct-«u20» glimt-«u25» sk-ant-oat01-«u95» sk-None-«a48»
xoxa-2-«d12»-«h32» xoxr-«a40» sk_prod_«a32» shippo_test_«h40» sq0atp-«u43» npm_«a36» hvs.«a24»
hvr.«u90» pul-«h40» sm_pat_«a16» NRJS-«h19» FLWSECK_TEST-«h32»-X v1.0-«h24»-«h146» 4b1d«a38»
«a6»_«a29»_mmk pat.«u22».«a24».«a20» lsv2_sk_«h32»_«h10» xsmtpsib-«h64»-«a16» dapi«h32»-2
tskey-api-«a12»-«a32» fm1r_«b120» N«a23».«u6».«u27» «d15»|«u27» dckr_oat_«u32» AAAA«u7»:APA91b«u134»
https://discordapp.com/api/webhooks/«d19»/«u68»
-----BEGIN␣PRIVATE␣KEY-----␣«b64»␣«b64»␣-----END␣PRIVATE␣KEY-----
"""
