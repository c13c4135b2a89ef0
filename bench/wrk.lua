-- Arguments: a file with one event on each line, and the number of events in a request.
-- A run of 24 "@" in a request becomes an id that has not been sent before.
local requests, tails, sent, ids = {}, {}, 0, 0
local mark, run = string.rep("@", 24), os.time()

function init(args)
  local size, events = tonumber(args[2]), {}
  wrk.headers["Content-Type"] = "application/json"
  for line in io.lines(args[1]) do
    events[#events + 1] = line
    if #events == size then
      local text = wrk.format("POST", nil, nil, table.concat(events, "\n"))
      local from, to = text:find(mark, 1, true)
      requests[#requests + 1] = from and text:sub(1, from - 1) or text
      tails[#requests] = from and text:sub(to + 1) or false
      events = {}
    end
  end
end

function request()
  sent = sent % #requests + 1
  if not tails[sent] then
    return requests[sent]
  end
  ids = ids + 1
  return requests[sent] .. string.format("%012d%012d", run, ids) .. tails[sent]
end

function done(summary, latency)
  local e = summary.errors
  io.write(string.format("result %d %d %d %d %d\n",
    summary.requests, summary.duration, latency:percentile(99), e.status, e.connect + e.read + e.write + e.timeout))
end
