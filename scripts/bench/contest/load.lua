-- For wrk: sends the requests of a file in turn, and prints what happened as JSON. load.mjs sets the variables.
local ffi = require("ffi")
ffi.cdef([[
  typedef struct { long seconds; long microseconds; } bench_time;
  int gettimeofday(bench_time *time, void *zone);
]])
local time = ffi.new("bench_time")

local function now()
  ffi.C.gettimeofday(time, nil)
  return tonumber(time.seconds) + tonumber(time.microseconds) / 1e6
end

local seconds, mode = tonumber(os.getenv("SECONDS")), os.getenv("MODE")
local edge = math.min(60, seconds / 2)
local threads, requests, unsettled, turn, began = {}, {}, {}, 0, nil
sent, first, last, settled, unexpected, example = 0, 0, 0, 0, 0, ""

-- Each thread has one of the servers.
function setup(thread)
  table.insert(threads, thread)
  local ports = {}
  for port in os.getenv("PORTS"):gmatch("%d+") do table.insert(ports, port) end
  thread.addr = wrk.lookup("127.0.0.1", ports[#threads])[1]
end

local expectations = {
  refusals = function(status) return status == 200 or status == 403 end,
  gates = function(status, _, body) return status == 200 and body:find('"port":"allow"', 1, true) end,
  reserve = function(status, headers, body)
    if body:find('"settled":true', 1, true) then
      settled = settled + 1
      return status == 200
    end
    -- wrk does not say which request a reply answers. The size of the tightest limit ends in its agent's number.
    local agent, id = (headers["ratelimit-policy"] or ""):match("q=9(%d+)"), body:match('"id":"([^"]+)"')
    if status ~= 200 or not agent or not id then return false end
    local key = { Authorization = requests[agent + 1]:match("Bearer %S+") }
    local usage = '{"id":"' .. id .. '","input_tokens":90,"output_tokens":20}'
    table.insert(unsettled, wrk.format("POST", "/v1/usage", key, usage))
    return true
  end,
}

function init()
  for text in io.open(os.getenv("REQUESTS")):read("*a"):gmatch("[^\f]+") do table.insert(requests, text) end
  began = now()
  -- Reading replies costs wrk time, so it does so only where a 2xx is not the whole answer.
  local is_expected = expectations[mode]
  response = is_expected and function(status, headers, body)
    if not is_expected(status, headers, body) then unexpected, example = unexpected + 1, status .. " " .. body end
  end
end

function request()
  sent = sent + 1
  if #unsettled > 0 then return table.remove(unsettled, 1) end
  turn = turn % #requests + 1
  if mode ~= "unique" then return requests[turn] end
  return (requests[turn]:gsub("@+", string.format("%010d%010d", began, sent)))
end

-- Past the deadline each connection goes quiet, so that none is cut off with a request unanswered.
function delay()
  local elapsed = now() - began
  if elapsed >= seconds then return 3600 * 1000 end
  if elapsed < edge then first = first + 1 elseif elapsed >= seconds - edge then last = last + 1 end
  return 0
end

function done(summary, latency)
  local function total(name)
    local sum = 0
    for _, thread in ipairs(threads) do sum = sum + thread:get(name) end
    return sum
  end
  local errors = summary.errors
  print(threads[1]:get("example"))
  -- wrk asks for one request that it does not send.
  print(string.format(
    '{"sent":%d,"answered":%d,"refused":%d,"settled":%d,"failed":%d,"first":%f,"last":%f,"p50":%f,"p99":%f}',
    total("sent") - 1, summary.requests, errors.status, total("settled"),
    total("unexpected") + errors.connect + errors.read + errors.write + errors.timeout,
    total("first") / edge, total("last") / edge, latency:percentile(50) / 1000, latency:percentile(99) / 1000))
end
