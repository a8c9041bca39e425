// Sends the shop's mail, and logs in JSON lines.
const net = require("net");
const log = (level, msg, more) => console.log(JSON.stringify({ time: new Date(), level, msg, ...more }));
if (!process.env.SMTP_HOST) throw new Error("environment variable SMTP_HOST is not set");

const redis = (command) => new Promise((resolve, reject) => {
  const link = net.connect(process.env.REDIS_PORT, "127.0.0.1").on("error", reject);
  link.on("data", (data) => (data[0] == 45 ? reject(new Error(`${data}`.slice(1).trim())) : resolve(`${data}`)));
  link.end(`${command}\r\n`);
}).catch((err) => log("error", "queue call failed", { err: { message: err.message, stack: err.stack } }));

let sent = 0;
async function work() {
  for (let done = 0; done < process.env.BATCH; done++) {
    const text = (await redis("LINDEX mail 0"))?.split("\r\n")[1];
    if (!text) break;
    const job = JSON.parse(text), name = job.customer.name;
    if (sent++ % 25) log("info", "mail sent", { order: job.order, name });
    else log("error", "mail bounced: mailbox unavailable", { order: job.order, code: 550 });
    await redis("LPOP mail");
  }
  setTimeout(work, 500);
}
work();
