-- For wrk: sends in turn the whole requests of a file, each of which ends in a NUL.
local requests, turn = {}, 0

function init(arguments)
    for text in io.open(arguments[1], "rb"):read("*a"):gmatch("(%Z+)%z") do
        requests[#requests + 1] = text
    end
end

function request()
    turn = turn % #requests + 1
    return requests[turn]
end
