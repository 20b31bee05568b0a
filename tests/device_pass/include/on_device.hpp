// Only the device pass reads this.
#pragma once
